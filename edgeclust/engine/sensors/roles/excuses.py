"""Trouble that has an innocent cause is learned at once, and never told."""

from collections.abc import Collection

from edgeclust.detection.constants import HOUR, LASTING
from edgeclust.detection.monitor import Monitor

SETTLING_SECONDS = 4 * HOUR
"""How long readings may take to follow a setting: longer hides more of a fault that begins then."""


def excuse(
    monitor: Monitor, names: tuple[str, ...], since: float, climbing: Collection[str]
) -> bool:
    """Take the present trouble for normal if it is explained, and say whether it was.

    A setting changed `since` seconds ago. Slow detectors notice that late, so they are excused for
    longer than a reading out of range is. The fields in `climbing` are likely to be totals.
    """
    troubled = {
        name: ensemble
        for name, ensemble in zip(names, monitor.ensembles, strict=False)
        if ensemble.field.troubled
    }
    is_out_of_range = any(
        ensemble.tails[0] and ensemble.tails[0].firing for ensemble in troubled.values()
    )
    follows_setting = since <= (SETTLING_SECONDS if is_out_of_range else LASTING)
    if not (follows_setting or (troubled and troubled.keys() <= {*climbing})):
        return False
    ensembles = [
        ensemble.renewed() if ensemble.field.troubled else ensemble
        for ensemble in monitor.ensembles
    ]
    monitor.arrange(ensembles, names[: len(ensembles)])
    monitor.accept()
    monitor.unusual = monitor.news = False
    return True
