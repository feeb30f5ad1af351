from pathlib import Path

import click


@click.command("demo")
def command() -> None:
    """Start a private broker, simulate a home, break things, and show the alerts.

    edgeclust demo
    """
    from tempfile import TemporaryDirectory

    from edgeclust.runtime.demo import story

    with TemporaryDirectory() as folder:
        story.run(Path(folder), click.echo)
