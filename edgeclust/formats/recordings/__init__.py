"""Files of recorded messages and tables of readings. `docs/recordings.md` lists the formats."""

from edgeclust.formats.recordings.captures import line
from edgeclust.formats.recordings.read_options import ReadOptions
from edgeclust.formats.recordings.recording import Recording

__all__ = ["ReadOptions", "Recording", "line"]
