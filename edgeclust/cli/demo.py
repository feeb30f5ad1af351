from pathlib import Path

import click


@click.command("demo")
def command() -> None:
    """Start a private broker, simulate a home, break things, and show the alerts.

    edgeclust demo
    """
    from tempfile import TemporaryDirectory

    from edgeclust.runtime import demo

    with TemporaryDirectory() as folder:
        demo.run(Path(folder), click.echo)
