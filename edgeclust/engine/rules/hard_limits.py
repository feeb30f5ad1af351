"""Hard limits as incidents. They are kept beside the model, so nothing it learns can move them."""

from math import inf
from typing import TYPE_CHECKING

from msgspec.structs import replace

from edgeclust.detection.alarm import Phase
from edgeclust.detection.constants import LASTING
from edgeclust.engine.model import Verdict
from edgeclust.engine.residency.slot import Slot
from edgeclust.engine.rules.limit_check import LIMIT, LimitCheck
from edgeclust.engine.rules.rulebook import limits_on

if TYPE_CHECKING:
    from edgeclust.engine.stream import Stream


def deadline(stream: "Stream", slot: Slot) -> float:
    """When the next of its limits is due, by the stream's time."""
    return min((_due(stream, slot, check) for check in slot.limit_checks), default=inf)


def amend(stream: "Stream", slot: Slot, verdict: Verdict) -> list[LimitCheck]:
    """Add its limits to the verdict on a reading. Returns those just raised or lowered."""
    flipped = _flip(stream, slot, slot.heard)
    risen = [each for each in flipped if each.is_raised]
    _add_to(verdict, slot.limit_checks, risen, stream.context.now)
    return flipped


def conclude(stream: "Stream", slot: Slot, flipped: list[LimitCheck]) -> None:
    """Follows `amend`, once the verdict has been passed on."""
    if flipped:
        _close(stream, slot, "recovered", f"{flipped[0].field} is back within its limit")


def meet_deadline(stream: "Stream", slot: Slot) -> None:
    """A limit is due, though no reading has come."""
    now, flipped = stream.context.now, _flip(stream, slot, slot.due)
    if risen := [each for each in flipped if each.is_raised]:
        if stream.silence.is_silent(slot):
            news = risen[0].explain(now).message
            stream.silence.outages.excuse(slot, "superseded", news)
            stream.incidents.end(slot.key, "superseded", news)
        _add_to(verdict := Verdict(slot.key), slot.limit_checks, risen, now)
        stream.pass_on(slot, verdict, 0.0)
    conclude(stream, slot, flipped)


def stand_down(stream: "Stream", slot: Slot, *, accepted: bool) -> bool:
    """The operator has ended its incident. True if a limit had been holding that open."""
    raised = [check for check in slot.limit_checks if check.is_raised]
    for check in raised:
        check.stand_down(accepted=accepted)
    if raised:
        stream.deadlines.schedule(slot)
    return bool(raised)


def adopt(stream: "Stream", slot: Slot) -> None:
    """Take up the limits that its rule now has. A breach that goes on keeps its start."""
    former, slot.limit_checks = slot.limit_checks, ()
    rule = stream.rulebook.rule_of(slot.key)
    for field in dict.fromkeys(check.field for check in former) if rule else ():
        alike = [check for check in former if check.field == field]
        for limit in limits_on(field, slot.key, rule):
            check = next((each for each in alike if each.limit == limit), None)
            if check is None:
                check = replace(min(alike, key=lambda each: each.since), limit=limit)
                if not limit.is_broken_by(check.value):
                    check = LimitCheck(limit, field)
                check.take(alike[0].value, slot.clock)
            slot.limit_checks += (check,)
    if any(check.is_raised for check in former):
        _close(stream, slot, "forgotten", "its limit has been changed")


def _flip(stream: "Stream", slot: Slot, time: float) -> list[LimitCheck]:
    now, case = stream.context.now, stream.incidents.cases.get(slot.key)
    if case and any(check.came_back_at(now) for check in slot.limit_checks):
        case.troubled_at = stream.context.time  # a value holds until the next reading
    flipped = [check for check in slot.limit_checks if _due(stream, slot, check) <= time]
    for check in flipped:
        check.flip(now)
    return flipped


def _due(stream: "Stream", slot: Slot, check: LimitCheck) -> float:
    due = slot.heard + (check.due - slot.clock)
    muted_until = stream.incidents.muted_until.get(slot.key, -inf) - slot.skew
    return due if check.is_raised else max(due, muted_until)


def _add_to(
    verdict: Verdict, limit_checks: tuple[LimitCheck, ...], risen: list[LimitCheck], now: float
) -> None:
    # What follows a breach must last by itself before it can be the new normal.
    verdict.stop |= any(now - check.lowered_at < LASTING / 2 for check in limit_checks)
    if broken := risen or [check for check in limit_checks if check.is_broken]:
        has_own_news = verdict.score >= 1 and (verdict.news or verdict.urgent)
        if risen or not has_own_news:
            verdict.finding, verdict.urgent = broken[0].explain(now), bool(risen)
            verdict.lasted = now - broken[0].since
        verdict.score, verdict.anomalous = max(verdict.score, 1.0), True


def _close(stream: "Stream", slot: Slot, reason: str, message: str) -> None:
    """End the incident if no limit holds it open. Trouble of the model's own ends as usual."""
    incidents, source = stream.incidents, slot.key
    if incidents.reason(source) != LIMIT or any(each.is_raised for each in slot.limit_checks):
        return
    is_calm = incidents.cases[source].alarm.phase is not Phase.FIRING
    if is_calm or reason != "recovered":
        incidents.end(source, reason, message)
        if is_calm:
            stream.memory.open(slot, stream).settle(source, accept=False)
            del incidents.cases[source]
