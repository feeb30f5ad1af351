import click

from edgeclust.cli.options import Options, shared


@click.command("run")
@shared
def command(options: Options) -> None:
    """Run the daemon.

    edgeclust run --broker mqtt://localhost --topic 'zigbee2mqtt/#'
    """
    from edgeclust.runtime.live.service import serve

    serve(options.load)
