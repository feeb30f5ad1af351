import click

from edgeclust.cli.options import DAEMON, Options, taking


@click.command("run")
@taking(*DAEMON)
def command(options: Options) -> None:
    """Run the daemon.

    edgeclust run --broker mqtt://localhost --topic 'zigbee2mqtt/#'
    """
    from edgeclust.runtime.live.service import serve

    serve(options.load)
