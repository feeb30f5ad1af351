"""What happens to a known source when the rules change. Nothing that was learned is lost."""

from math import inf
from typing import TYPE_CHECKING, cast

from edgeclust.engine.model import ALARM
from edgeclust.engine.residency.slot import IGNORED, Slot
from edgeclust.engine.rules import hard_limits
from edgeclust.engine.rules.rulebook import is_ignored_field
from edgeclust.engine.sensors.features import RATE_SUFFIX
from edgeclust.engine.stream import Stream

if TYPE_CHECKING:
    from edgeclust.engine.sensors.sensor import SensorModel


def follow_rules(stream: Stream) -> None:
    stream.rulebook.adopt(stream.settings.rules)
    for slot in stream.slots.values():
        stream.context.time = stream.time + slot.skew
        stream.rulebook.register(slot)
        _ignore_source(stream, slot)
        _ignore_fields(stream, slot)
        hard_limits.adopt(stream, slot)
        if slot.due < inf:
            stream.deadlines.schedule(slot)


def _ignore_source(stream: Stream, slot: Slot) -> None:
    """Its model is put away. The time for which it is ignored is no silence of its own."""
    is_ignored = stream.rulebook.ignores(slot.key)
    if is_ignored and not slot.is_ignored:
        stream.withdraw(slot, IGNORED)
        slot.unwatched, slot.expected, slot.appliance = IGNORED, False, None
    elif slot.is_ignored and not is_ignored:
        slot.outage = (slot.outage or 0.0) + stream.time - slot.heard
        slot.unwatched, slot.heard = "", stream.time
        stream.deadlines.watch_for_silence(slot)


def _ignore_fields(stream: Stream, slot: Slot) -> None:
    """Trouble on an ignored field ends now, since no reading will show it to be over."""
    source, rule, incidents = slot.key, stream.rulebook.rule_of(slot.key), stream.incidents
    if not (rule and rule.ignore_fields):
        return
    if slot.appliance and is_ignored_field(slot.appliance.field, source, rule):
        slot.appliance = None
    if source not in incidents.cases:
        return
    model = cast("SensorModel", stream.memory.open(slot, stream))
    model.monitor.unusual = False
    troubled = (symptom.field.removesuffix(RATE_SUFFIX) for symptom in model.symptoms(source))
    has_lost_flag = incidents.reason(source) == ALARM and not model.roles.has_raised_flag
    if has_lost_flag or any(is_ignored_field(field, source, rule) for field in troubled):
        model.monitor.score, model.monitor.troubled, model.monitor.stop = 0.0, False, False
        model.settle(source, accept=False)
        has_raised_limit = any(each.is_raised for each in slot.limit_checks)
        if not (has_raised_limit or stream.silence.is_silent(slot)):
            incidents.end(source, "forgotten", "a rule now ignores its field")
            del incidents.cases[source]
