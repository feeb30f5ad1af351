"""A source on the page, as plain data for its template and its charts alike."""

from collections import Counter

from msgspec import Struct

from edgeclust.engine.alerts.incidents import SILENT
from edgeclust.engine.engine_status import SourceReport
from edgeclust.engine.model import ClusterStatus
from edgeclust.engine.past import Interval
from edgeclust.evaluation.faults import Fault
from edgeclust.evaluation.report import chart_data
from edgeclust.evaluation.report.chart_data import MOST_PANELS, Scatter, Series
from edgeclust.evaluation.report.episodes import Episode
from edgeclust.evaluation.report.history import ClusterChange, Key, Notice
from edgeclust.evaluation.report.legend import PALETTE, ClusterView, apportion
from edgeclust.evaluation.report.trace import SCORE, Trace
from edgeclust.structures.tracker import NOISE

STATE_TITLES = {
    "trouble": "In trouble",
    "silent": "Silent",
    "calm": "Calm again",
    "unwatched": "Not watched",
    "muted": "Muted",
    "changed": "At a new normal",
    "recovered": "Recovered",
    "warming": "Warming up",
    "gone": "Gone",
    "normal": "Normal",
    "ignored": "Ignored",
}
"""The worst first."""


class SourceView(Struct, kw_only=True):
    stream: str
    name: str
    noun: str
    """What its clusters are called."""
    state: str
    records: int
    span: tuple[float, float]
    warm_up: float
    incidents: list[int]
    """Their numbers, the most urgent first."""
    latest_trouble: float
    notices: list[Notice] = []
    changes: list[ClusterChange] = []
    faults: list[Fault] = []
    modes: list[ClusterView] = []
    other_shares: dict[str, float] = {}
    warm_at: float | None = None
    panels: list[Series] = []
    thinned: bool = False
    fields_left_out: list[str] = []
    score: Series | None = None
    plane: Scatter | None = None

    @property
    def key(self) -> Key:
        return self.stream, self.name


def state_of(report: SourceReport | None, incidents: list[Episode]) -> str:
    """An outage may stay open after this source is back, so only the status can tell of those."""
    if report and report.incident and report.incident.reason == SILENT:
        return "silent"
    if own := [each for each in incidents if each.end is None and not each.members]:
        return "trouble" if own[0].is_active else "calm"
    if not report:
        return "gone"
    if report.ignored:
        return "ignored"
    if report.unwatched or report.quarantined:
        return "unwatched"
    if report.warm_up < 1:
        return "warming"
    if report.muted_until:
        return "muted"
    last = max(incidents, key=lambda each: each.start, default=None)
    if last is None or last.outcome == "false_alarm":
        return "normal"
    return "changed" if last.outcome in ("new_normal", "accepted") else "recovered"


def add_trace(source: SourceView, trace: Trace, incidents: list[Episode], buckets: int) -> None:
    varies = {name: trace.varies(number) for name, number in trace.fields.items()}
    names = chart_data.worth_drawing(varies, incidents)
    source.panels = [chart_data.traced_series(trace, name, buckets) for name in names[:MOST_PANELS]]
    source.fields_left_out = [name for name in varies if name not in names[:MOST_PANELS]]
    source.warm_at = trace.end if trace.warm_at is None else trace.warm_at
    source.score = chart_data.series("score", trace.thinned(SCORE, buckets))
    source.thinned = len(source.score.times) < trace.count
    source.plane = chart_data.plane(trace, names, buckets)


def add_stored(
    source: SourceView, stored: dict[str, list[Interval]], incidents: list[Episode], buckets: int
) -> None:
    varies = {name: any(i.high != each[0].low for i in each) for name, each in stored.items()}
    names = chart_data.worth_drawing(varies, incidents)[:MOST_PANELS]
    source.panels = [chart_data.stored_series(name, stored[name], buckets) for name in names]
    source.fields_left_out = [name for name in stored if name not in names]
    times = [panel.times[end] for panel in source.panels for end in (0, -1)]
    source.span = min(times), max(times)


def add_modes(source: SourceView, present: list[ClusterStatus], seen: Counter[int]) -> None:
    """The largest few. Shares are of the records `seen`, if there are any."""
    found = {c.id: ClusterView(c.id, c.share, True, c.name, c.fields) for c in present}
    told = {number for change in source.changes for number in (change.cluster, *change.others)}
    for number in (*seen, *told):
        found.setdefault(number, ClusterView(number, 0.0, False))
    found.pop(NOISE, None)
    if seen:
        for mode in found.values():
            mode.share = seen[mode.id]
        found = {number: mode for number, mode in found.items() if mode.share or number in told}
    ranked = sorted(found.values(), key=lambda mode: -mode.share)
    source.modes = ranked[: len(PALETTE)]
    smaller = sum(mode.share for mode in ranked[len(PALETTE) :])
    others = {"smaller modes": smaller, "in no mode": seen[NOISE]}
    source.other_shares = apportion(source.modes, others)
