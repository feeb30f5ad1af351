"""How ensembles are saved: by the name and version of each detector, a column for each attribute.

So a detector that is new, or has changed, warms up alone.
"""

import numpy as np

from edgeclust.detection.ensemble import Ensemble
from edgeclust.detection.finding import Statistic
from edgeclust.detection.tail import Tail
from edgeclust.state import State, from_columns, to_columns


def save_ensembles(ensembles: list[Ensemble]) -> State:
    """They must all have the same detectors."""
    detectors: State = {}
    tails, owners = [], []
    for name, detector, statistic, place in ensembles[0].places() if ensembles else ():
        if not statistic:
            alike = [each.detectors[len(detectors)] for each in ensembles]
            detectors[name] = [detector.VERSION, _compact(to_columns(alike))]
        for number, each in enumerate(ensembles):
            if tail := each.tails[place]:
                tails.append(tail)
                owners.append((number, name, statistic))
    own, of_tails = _compact(to_columns(ensembles)), _compact(to_columns(tails))
    return {"own": own, "detectors": detectors, "tails": of_tails, "owners": owners}


def restore_ensembles(ensembles: list[Ensemble], state: State) -> None:
    from_columns(ensembles, state["own"])
    places, index = {}, -1
    for name, detector, statistic, place in ensembles[0].places() if ensembles else ():
        index += not statistic
        version, columns = state["detectors"].get(name, (None, None))
        if version == detector.VERSION:
            places[name, statistic] = place
            if not statistic:
                from_columns([each.detectors[index] for each in ensembles], columns)
    tails = [Tail(Statistic()) for _ in state["owners"]]
    from_columns(tails, state["tails"])
    for tail, (number, name, statistic) in zip(tails, state["owners"], strict=True):
        if (name, statistic) in places:
            ensembles[number].tails[places[name, statistic]] = tail


def _compact(columns: State) -> State:
    """A column of C arrays becomes one array, in single precision if that loses nothing."""
    for name, column in columns.items():
        if isinstance(column, dict):
            _compact(column)
        elif isinstance(column[0], list):
            with np.errstate(over="ignore"):
                narrow = (wide := np.array(column, float)).astype(np.float32)
            columns[name] = narrow if narrow.astype(float).tobytes() == wide.tobytes() else wide
    return columns
