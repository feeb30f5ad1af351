import click

from edgeclust.cli import imports
from edgeclust.cli.options import DAEMON, Options, taking


@click.command("run")
@taking(*DAEMON)
def command(options: Options) -> None:
    """Run the daemon.

    edgeclust run --broker mqtt://localhost --topic 'zigbee2mqtt/#'
    """
    imports.defer_openssl_and_http()
    with imports.without_collections():
        from edgeclust.runtime.live.service import serve

    serve(options.load)
