"""Clusterers as format 1 saved them, in today's shape."""

from typing import Any

import numpy as np
from msgspec import msgpack

from edgeclust.state import State
from edgeclust.structures.calibration import Calibration

FIRST_REVIEW_AFTER = 1000
"""Points, since it kept none of those that a review of its radius measures."""
RENAMED = {"dice": "random_state"}


def upgraded_clusterer(old: State) -> State:
    state: State = old["shared"] | {"tracker": upgraded_tracker(old["shared"]["tracker"])}
    if "own" in old:
        state["calibration"] = Calibration(*old["calibration"])
        state |= upgraded_parts(old)
    state |= {"next_review": state["count"] + FIRST_REVIEW_AFTER, "latest": np.zeros(0)}
    state |= dict.fromkeys(("started", "finer_reviews", "skipped_reviews"), 0)
    return state | {"settled_signs": [], "ratio": 0.0, "fields": (), "pages": {}}


def upgraded_parts(old: State) -> State:
    """Those that are the algorithm's own."""
    return {RENAMED.get(name, name): _upgraded_part(name, old["own"][name]) for name in old["own"]}


def upgraded_tracker(old: State) -> State:
    tracks, changes = msgpack.decode(old["history"])
    by_id = {track["cluster"]["id"]: track for track in tracks}
    return {"next_id": old["next_id"], "tracks": by_id, "changes": changes}


def _upgraded_part(name: str, part: Any) -> Any:
    if name == "micros":
        return msgpack.decode(part["rows"])
    if name == "shared":
        return {"pairs": {tuple(pair): entry for pair, entry in part["pairs"]}}
    if name == "pager":
        return part | {"summaries": {key: summary for key, *summary in part["summaries"]}}
    return part
