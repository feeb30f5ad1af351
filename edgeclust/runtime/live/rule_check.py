"""A warning in the log for each rule that has had nothing to act on."""

import logging
from time import monotonic

from edgeclust.engine.engine import Engine

log = logging.getLogger(__name__)

CHECK_SECONDS = 900.0
"""With no source known yet, how long they get to show up."""


class RuleCheck:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.warned: set[tuple[str, str]] = set()
        self.due = monotonic() + CHECK_SECONDS * (not any(engine.slots()))

    def review(self) -> None:
        if monotonic() >= self.due:
            self.due = monotonic() + CHECK_SECONDS
            unmet = {(rule, why) for _, rule, why in self.engine.unmet_rules()}
            for rule, why in sorted(unmet - self.warned):
                log.warning("%s: %s", rule, why)
            self.warned = unmet
