import click

from edgeclust.cli.options import Options, shared


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@shared
def command(options: Options, as_json: bool) -> None:
    """Show what the state file holds. Safe beside a running daemon.

    sudo edgeclust status
    """
    from edgeclust.formats import output, terminal
    from edgeclust.runtime.status import read_status
    from edgeclust.runtime.systemd import state_path

    status = read_status(state_path(options.as_service().load()))
    click.echo(output.json_line(status) if as_json else terminal.render(status), nl=False)
