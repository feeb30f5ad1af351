"""From successive groupings of clients to events that say who joined and who left."""

from collections import defaultdict
from collections.abc import Iterable

from edgeclust.engine.browsing.clients import Client
from edgeclust.engine.context import Context
from edgeclust.events import EventType
from edgeclust.structures.tracker import NOISE, Change, Tracker
from edgeclust.text import some

MOST_NAMED = 5
"""In a message. The event's `joined` and `left` are complete."""
WORDING: dict[str, tuple[EventType, str]] = {
    "new": ("cluster_new", "group {group} formed: {joined}"),
    "gone": ("cluster_gone", "group {group} is no more"),
    "split": ("cluster_split", "group {group} split from group {other}: {joined}"),
    "merge": ("cluster_merge", "group {group} absorbed group {other}: {joined}"),
}


def announce(tracker: Tracker, clients: Iterable[Client], context: Context) -> None:
    """Report the tracker's changes, then each lasting move that none of them covers."""
    arrivals: defaultdict[int, list[Client]] = defaultdict(list)
    departures: defaultdict[int, list[Client]] = defaultdict(list)
    for client in clients:
        group = tracker.ids.get(client.key, NOISE)
        client.astray = 0 if group in (client.reported, NOISE) else client.astray + 1
        if client.astray:
            arrivals[group].append(client)
            departures[client.reported].append(client)
    for change in tracker.changes:
        group = change.cluster.id
        joined = [client for client in arrivals[group] if client.astray]
        if change.kind == "merge":
            joined = [client for client in joined if client.reported in change.others]
        _report(change, joined, departures[group], context)
        for client in joined:
            if len(joined) == 1 and client.reported != NOISE:
                _move(client, group, context)
            client.reported, client.astray = group, 0
    tracker.changes.clear()
    for group, waiting in arrivals.items():
        for client in waiting:
            if client.astray >= tracker.patience and tracker.tracks[group].announced:
                _move(client, group, context)


def _report(change: Change, joined: list[Client], left: list[Client], context: Context) -> None:
    kind, wording = WORDING[change.kind]
    group, names = change.cluster.id, [client.name for client in joined]
    listed = some(names, MOST_NAMED)
    message = wording.format(group=group, other=next(iter(change.others), None), joined=listed)
    context.emit(
        kind,
        f"group-{group}",
        message.removesuffix(": "),
        cluster=group,
        others=change.others or None,
        joined=names,
        left=[client.name for client in left],
    )


def _move(client: Client, group: int, context: Context) -> None:
    others = [] if client.reported == NOISE else [client.reported]
    verb = f"moved from group {client.reported} to" if others else "joined"
    message = f"{client.name} {verb} group {group}"
    context.emit("entity_moved", client.name, message, cluster=group, others=others)
    client.reported, client.astray = group, 0
