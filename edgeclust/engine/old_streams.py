"""Streams and their models as format 1 saved them, in today's shape."""

from math import inf
from operator import add
from typing import Any

from edgeclust.detection.alarm import Alarm, Phase
from edgeclust.detection.constants import WARM_UP
from edgeclust.engine.alerts.incidents import SILENT, Case
from edgeclust.state import State
from edgeclust.structures.old_clusterers import upgraded_tracker

SLOT = (
    *("key", "heard", "last_message", "clock", "cadence", "records", "established", "resumed"),
    *("quarantined", "due", "expected", "resident", "nbytes", "page", "held"),
)
CADENCE = ("usual", "longest", "regularity", "age", "lag")
CLIENT = ("key", "identity", "heard", "last_visit", "reported", "astray", "sites")


def upgraded_stream(old: State) -> State:
    """Each source was heard by its own clock, which had a lag. Now the stream has one time."""
    state, slots = old["own"] | {"context": old["context"]}, _columns(SLOT, old["slots"])
    cadences = slots["cadence"] = _columns(CADENCE, slots["cadence"])
    slots["stated"], slots["skew"] = slots["heard"], [-lag for lag in cadences["lag"]]
    slots["heard"] = [*map(add, slots["heard"], cadences["lag"])]
    slots["admitted"] = [True] * len(old["slots"])
    time, incidents = max([state["time"], *slots["heard"]]), state["incidents"]
    state["timeline"] = {
        "time": time,
        "interrupted": state["interrupted"],
        "dated": old["context"]["dated"],
    }
    cases = {source: _case_of(incident) for source, incident in incidents["open"].items()}
    return dict(state, slots=slots, incidents=incidents | {"cases": cases})


def _columns(names: tuple[str, ...], rows: list[list[Any]]) -> State:
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}


def _case_of(incident: State) -> Case:
    """Format 1 saved no alarm, so make a firing one from the open incident."""
    if incident["reason"] == SILENT:
        return Case()
    began, latest, _ = incident["episode"]
    alarm = Alarm(Phase.FIRING, began, began, latest, worst=inf, settling=WARM_UP)
    return Case(alarm, incident["number"], incident["time"] + latest - began)


def upgraded_features(old: State) -> State:
    is_whole, values, before = old["whole"]
    return {
        "names": old["names"],
        "_fields": old["fields"],
        **dict(zip(("_round", "_leader"), old["round"], strict=True)),
        **dict(zip(("_last_time", "_last_interval"), old["last"], strict=True)),
        "_whole_names": old["names"] if is_whole else None,
        "_whole_values": values,
        "_whole_before": before,
    }


def upgraded_browsing(old: State) -> State:
    population = old["parts"]["population"]
    for profile in population["profiles"].values():
        profile["marks"], profile["weights"] = profile["rows"]
        profile["size"], profile["evidence_weight"] = len(profile["marks"]), profile["news"]
        profile["untrusted"] = profile["strangers"]
        profile["usual_untrusted"] = profile["usual_strangers"]
    population |= population["parts"] | {
        "tracker": upgraded_tracker(population["parts"]["tracker"])
    }
    clients = {row[1]: dict(zip(CLIENT, row, strict=True)) for row in old["clients"]}
    state: State = old["parts"] | {"clients": clients}
    return state
