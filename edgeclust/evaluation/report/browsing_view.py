"""A browsing stream on the page. Its bars, its list of moves and its groups come from one set of
events, so that they cannot disagree. Its clients' identities are never copied here."""

from collections import Counter, defaultdict
from typing import Any

from msgspec import Struct

from edgeclust.engine.engine_status import StreamReport
from edgeclust.evaluation.report.history import ClusterChange
from edgeclust.evaluation.report.legend import ClusterView, apportion
from edgeclust.evaluation.report.source_view import SourceView
from edgeclust.structures.tracker import NOISE

MOST_CLIENTS = 100


class Stay(Struct):
    start: float
    end: float
    group: int


class ClientRow(Struct):
    name: str
    stays: list[Stay]
    incidents: list[int]


class BrowsingView(Struct):
    name: str
    size: int
    clients: list[ClientRow]
    modes: list[ClusterView]
    other_shares: dict[str, float]
    changes: list[ClusterChange]
    hierarchy: Any
    noun: str = "group"


def build(
    stream: StreamReport,
    sources: list[SourceView],
    changes: list[ClusterChange],
    now: float,
    *,
    is_whole: bool,
) -> BrowsingView:
    """`is_whole` says that `changes` reach back to the stream's start."""
    arrivals: defaultdict[str, list[ClusterChange]] = defaultdict(list)
    for change in changes:
        for name in change.joined:
            arrivals[name].append(change)
    present = {name: group.id for group in stream.clusters for name in group.members}
    clients = []
    for source in sources:
        moves = arrivals[source.name]
        first = NOISE if is_whole else _first_group(moves, present.get(source.name, NOISE))
        span = source.span[0], source.span[1] if source.state == "gone" else now
        clients.append(ClientRow(source.name, _stays(span, first, moves), source.incidents))
    known = [c for c, source in zip(clients, sources, strict=True) if source.state != "gone"]
    groups = _groups(stream, known, clients, changes)
    ungrouped = sum(client.stays[-1].group == NOISE for client in known)
    others = apportion(groups, {"in no group": ungrouped})
    groups.sort(key=lambda group: -group.share)

    places = {group.id: place for place, group in enumerate(groups)}
    shown = sorted(clients, key=lambda c: (not c.incidents, -len(c.stays)))[:MOST_CLIENTS]
    shown.sort(key=lambda c: (places.get(c.stays[-1].group, len(places)), len(c.name), c.name))
    hierarchy = stream.details.get("hierarchy")
    return BrowsingView(stream.name, len(clients), shown, groups, others, changes, hierarchy)


def _first_group(moves: list[ClusterChange], present: int) -> int:
    """Where a client was before the changes that are still known."""
    return next(iter(moves[0].others), NOISE) if moves else present


def _stays(span: tuple[float, float], first: int, moves: list[ClusterChange]) -> list[Stay]:
    stays = [Stay(*span, first)]
    for move in moves:
        if move.cluster != stays[-1].group:
            stays[-1].end = move.time
            stays.append(Stay(move.time, max(move.time, span[1]), move.cluster))
    return stays


def _groups(
    stream: StreamReport,
    known: list[ClientRow],
    clients: list[ClientRow],
    changes: list[ClusterChange],
) -> list[ClusterView]:
    """Those whose bars are longest come first, to be given colours."""
    names = {group.id: group.name for group in stream.clusters}
    used: Counter[int] = Counter(change.cluster for change in changes)
    for stay in (stay for client in clients for stay in client.stays):
        used[stay.group] += round(stay.end - stay.start)
    groups = {id_: ClusterView(id_, 0, False, names.get(id_)) for id_ in used if id_ != NOISE}
    for client in sorted(known, key=lambda c: (len(c.name), c.name)):
        if group := groups.get(client.stays[-1].group):
            group.members.append(client.name)
            group.share, group.alive = len(group.members), True
    return sorted(groups.values(), key=lambda group: -used[group.id])
