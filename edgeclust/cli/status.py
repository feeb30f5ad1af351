from pathlib import Path

import click

from edgeclust.cli.options import OUTPUT, Options, shared
from edgeclust.cli.outputs import create
from edgeclust.errors import needs_extra


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@click.option("--report", type=OUTPUT, help="Draw it as one HTML page too.")
@shared
def command(options: Options, as_json: bool, report: Path | None) -> None:
    """Show what the state file holds. Safe beside a running daemon.

    sudo edgeclust status
    """
    from edgeclust.formats import output, terminal
    from edgeclust.runtime.status import read_status
    from edgeclust.runtime.systemd import state_path

    options = options.as_service()
    settings = options.load()
    status = read_status(path := state_path(settings))
    if report:
        with needs_extra("report"):
            from edgeclust.evaluation.report import History, draw
        with create(report, (path, options.given["path"])) as page:
            page.write(draw(settings.mqtt.node, status, History.recalled(status)))
    click.echo(output.json_line(status) if as_json else terminal.render(status), nl=False)
