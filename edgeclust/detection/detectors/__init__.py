"""The registry. When several detectors fire, the first of them here explains."""

from edgeclust.detection.detector import Detector
from edgeclust.detection.detectors.clusters import Clusters
from edgeclust.detection.detectors.drift import Drift
from edgeclust.detection.detectors.frozen import Frozen
from edgeclust.detection.detectors.level import Level
from edgeclust.detection.detectors.peers import Peers
from edgeclust.detection.detectors.relation import Relation
from edgeclust.detection.detectors.roughness import Roughness
from edgeclust.detection.detectors.runs import Runs
from edgeclust.detection.detectors.season import Season
from edgeclust.detection.detectors.shape import Shape
from edgeclust.detection.detectors.shift import Shift
from edgeclust.detection.detectors.surprise import Surprise

Registry = dict[str, type[Detector]]

OF_A_READING: Registry = {"level": Level, "surprise": Surprise}
"""These see a reading before it joins its field's history, and so can keep a glitch out of it.
Each has one statistic, and the level comes first: an ensemble screens readings by it."""

OF_A_FIELD: Registry = {
    "frozen": Frozen,
    "runs": Runs,
    "season": Season,
    "shift": Shift,
    "drift": Drift,
    "peers": Peers,
    "roughness": Roughness,
    "shape": Shape,
}

OF_A_SOURCE: Registry = {"relation": Relation, "clusters": Clusters}
"""These see all the fields together."""
