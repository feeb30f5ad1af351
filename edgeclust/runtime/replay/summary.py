"""What a replay says on stderr: its progress, and at the end what it read, skipped and found."""

import sys
from collections import Counter
from time import monotonic

from edgeclust.engine.engine_status import unwatched
from edgeclust.errors import UserError
from edgeclust.events import Event
from edgeclust.formats.outputs.status_text import unwatched_lines
from edgeclust.formats.recordings import Recording
from edgeclust.runtime.replay.loop import Replay
from edgeclust.text import printable

PROGRESS_SECONDS = 0.5
CLEAR_LINE = "\r\x1b[K"


class RunSummary:
    def __init__(self, replay: Replay, recording: Recording) -> None:
        self.replay, self.recording = replay, recording
        self.events: Counter[str] = Counter()
        self._shown_at, self._showing = monotonic(), False
        replay.on_event.insert(0, self._count)
        if sys.stderr.isatty():
            replay.on_pause.append(self._show_progress)

    def finish(self) -> None:
        """Raises `UserError` if nothing could be used."""
        self._hide_progress()
        replay = self.replay
        lines = list(self.recording.notes)
        for reason, count in replay.skipped.most_common():
            lines.append(
                f"skipped {count:,} as {reason}, first at {', '.join(replay.places[reason])}"
            )
        if count := replay.engine.counts["records_turned_away"]:
            lines.append(f"turned away {count:,} records for want of memory; raise limits.memory")
        lines += unwatched_lines(unwatched(replay.engine))
        slots = [slot for stream, slot in replay.engine.slots() if not stream.shared]
        if young := sum(not slot.established for slot in slots):
            lines.append(f"{young} of {len(slots)} sources had not finished warming up")
        if replay.records:
            found = ", ".join(f"{count:,} {kind}" for kind, count in sorted(self.events.items()))
            lines.append(f"{replay.records:,} records; events: {found or 'none'}")
        sys.stderr.writelines(printable(line) + "\n" for line in lines)
        if not replay.records:
            raise UserError("found nothing usable; `edgeclust decode` shows how each line is read")

    def _count(self, event: Event) -> None:
        self.events[event.type] += 1
        self._hide_progress()

    def _show_progress(self) -> None:
        if monotonic() - self._shown_at >= PROGRESS_SECONDS:
            sys.stdout.flush()
            fraction = self.recording.fraction_read
            share = "" if fraction is None else f"{fraction:.0%}, "
            print(f"{CLEAR_LINE}{share}{self.replay.records:,} records", end="", file=sys.stderr)
            self._shown_at, self._showing = monotonic(), True

    def _hide_progress(self) -> None:
        if self._showing:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)
            self._showing = False
