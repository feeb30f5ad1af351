import os

import click

from edgeclust.cli.options import DAEMON, Options, taking
from edgeclust.errors import UserError
from edgeclust.text import printable


@click.command("check")
@taking(*DAEMON)
def command(options: Options) -> None:
    """Check the configuration, the broker and the state file.

    edgeclust check --config edgeclust.toml
    """
    from edgeclust.runtime import systemd
    from edgeclust.runtime.live import service
    from edgeclust.runtime.mqtt import queue_probe
    from edgeclust.runtime.mqtt.filters import disjoint
    from edgeclust.runtime.mqtt.short_connection import ShortConnection
    from edgeclust.storage.file import require_ours

    settings = service.check(options.as_service().load())
    click.echo(f"configuration: ok; streams: {', '.join(settings.streams)}")

    path = systemd.state_path(settings)
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))  # noqa: PTH110
    if not os.access(nearest, os.W_OK) or nearest.is_dir() == (nearest == path):
        raise UserError(f"state: cannot write a file at {path}; choose another state.path")
    require_ours(path)
    click.echo(printable(f"state: ok; {path}"))

    with ShortConnection(settings.mqtt, disjoint(settings.topics)) as broker:
        click.echo(f"broker: ok; {broker.link.endpoint}, MQTT {broker.link.version_name}")
        for warning in broker.link.capabilities.warnings():
            click.echo(f"warning: {warning}")
        if broker.link.capabilities.qos:
            loss = queue_probe.warning(settings.mqtt, broker)
            click.echo(f"warning: {loss}" if loss else "queue: ok; QoS 0 and 1 both wait for us")
