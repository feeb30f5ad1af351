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
    return state | {"settled_stats": [], "ratio": 0.0, "fields": (), "pages": {}}


def upgraded_parts(old: State) -> State:
    """Those that are the algorithm's own."""
    parts = old["own"].items()
    return {RENAMED.get(name, name): _upgraded_part(name, part) for name, part in parts}


def upgraded_tracker(old: State) -> State:
    tracks, changes = msgpack.decode(old["history"])
    by_id = {track["cluster"]["id"]: _upgraded_track(track) for track in tracks}
    changes = [change | _packed(change["cluster"]) for change in changes]
    return {"next_id": old["next_id"], "tracks": by_id, "changes": changes}


def _upgraded_track(old: State) -> State:
    track = old | _packed(old["cluster"]) | {"successor": old["heir"], "drifted": old["astray"]}
    members, centre = np.array(old["members"], np.int64), np.array(old["anchor"], float)
    return track | {"members": members, "reported_centre": centre}


def _packed(cluster: State) -> State:
    extent = np.array([cluster["low"], cluster["centre"], cluster["high"]], float).T.ravel()
    return cluster | {"extent": extent}


def _upgraded_part(name: str, part: Any) -> Any:
    if name == "micros":
        return msgpack.decode(part["rows"])
    if name == "shared":
        return {"pairs": {tuple(pair): entry for pair, entry in part["pairs"]}}
    if name == "pager":
        return part | {"summaries": {key: summary for key, *summary in part["summaries"]}}
    return part
