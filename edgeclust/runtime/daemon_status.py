"""What a state file holds, for the `status` command."""

from time import time

from edgeclust.engine.engine_status import Messages, Status, describe
from edgeclust.errors import UserError
from edgeclust.formats.outputs import encoding, status_text
from edgeclust.formats.outputs.overview import overview
from edgeclust.runtime.session import Session
from edgeclust.zones import find_zone


def status_of(session: Session) -> Status:
    totals, store = session.totals, session.store
    status = describe(session.engine)
    status.messages = Messages(totals.received, dict(totals.skipped), totals.examples)
    status.counters |= totals.faults + store.counts
    status.counters["events_waiting"] = len(store.outbox.waiting)
    status.pages["stored"], status.pages["bytes"] = store.file.db.execute(
        "SELECT count(*), coalesce(sum(length(data)), 0) FROM pages"
    ).fetchone()
    status.disk = {"used": store.file.used_bytes, "limit": session.engine.limits.disk_bytes}
    status.events = store.outbox.history()
    return status


def text_of(
    status: Status, timezone: str | None, source: str | None, *, in_full: bool, as_json: bool
) -> str:
    """What the `status` command prints."""
    zone = find_zone(timezone)
    if (source is not None) + in_full + as_json > 1:
        raise UserError("give only one of SOURCE, --all and --json")
    if as_json:
        return encoding.json_line(status).decode()
    if source is not None:
        return status_text.render_source(status, source, zone)
    return status_text.render(status, zone) if in_full else overview(status, zone, time())
