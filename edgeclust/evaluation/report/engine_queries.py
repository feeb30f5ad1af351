"""What the report asks of the engine, beyond its status. Looking changes nothing."""

from edgeclust.detection.peer_groups import GROUP
from edgeclust.engine.sensors.roles.angle import Angle
from edgeclust.engine.sensors.sensor import SensorModel
from edgeclust.engine.stream import Stream
from edgeclust.evaluation.report.episodes import Episode
from edgeclust.events import Field

MOST_PEERS = 5


def expected(stream: Stream, source: str) -> list[Field]:
    """Of a source that has just reported. Angles are left out: their bands are not in degrees."""
    slot = stream.slots.get(source)
    if not (slot and isinstance(sensor := slot.model, SensorModel)):
        return []
    return [
        f for f in sensor.expected() if not isinstance(sensor.roles.by_field.get(f.name), Angle)
    ]


def peers(stream: Stream, source: str) -> dict[str, list[str]]:
    """For each of its fields that has them, a few of the sources that it moves with."""
    found = {}
    for field, namesakes in stream.context.peer_groups.fields.items():
        row, groups = namesakes.rows.get(source), namesakes.table[:, GROUP]
        if row is not None and groups[row] >= 0:
            names, (alike,) = list(namesakes.rows), (groups == groups[row]).nonzero()
            found[field] = [names[at] for at in alike[alike != row][:MOST_PEERS]]
    return found


def bring_up_to_date(stream: Stream, incident: Episode) -> None:
    """No event tells whether the trouble of an open incident goes on."""
    slot = stream.slots.get(incident.source)
    if incident.is_silence or (slot and any(guard.is_broken for guard in slot.limit_checks)):
        incident.note_trouble(stream.time + (slot.skew if slot else 0.0))
    elif case := stream.incidents.cases.get(incident.source):
        incident.note_trouble(case.troubled_at)
        incident.is_calm = stream.incidents.stopped(incident.source) is not None
