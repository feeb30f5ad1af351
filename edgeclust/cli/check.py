import os

import click

from edgeclust.cli.options import Options, shared
from edgeclust.errors import UserError


@click.command("check")
@shared
def command(options: Options) -> None:
    """Check the configuration, the broker and the state folder.

    edgeclust check --config edgeclust.toml
    """
    from edgeclust.runtime import systemd
    from edgeclust.runtime.live import service
    from edgeclust.runtime.mqtt import visitor

    settings = service.check(options.as_service().load())
    click.echo(f"configuration: ok; streams: {', '.join(settings.streams)}")

    path = systemd.state_path(settings)
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))  # noqa: PTH110
    if not os.access(nearest, os.W_OK) or nearest.is_dir() == (nearest == path):
        raise UserError(f"state: cannot write a file at {path}; choose another state.path")
    click.echo(f"state: ok; {path}")

    with visitor.Visitor(settings.mqtt, visitor.filters_of(settings)) as broker:
        click.echo(f"broker: ok; {broker.link.endpoint}, MQTT {broker.link.version_name}")
