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
        name: panel
        for name, panel in zip(names, monitor.panels, strict=False)
        if panel.field.troubled
    }
    has_strayed = any(panel.tails[0] and panel.tails[0].firing for panel in troubled.values())
    follows_setting = since <= (SETTLING_SECONDS if has_strayed else LASTING)
    if not (follows_setting or (troubled and troubled.keys() <= {*climbing})):
        return False
    panels = [panel.renewed() if panel.field.troubled else panel for panel in monitor.panels]
    monitor.arrange(panels, names[: len(panels)])
    monitor.accept()
    monitor.unusual = monitor.news = False
    return True
