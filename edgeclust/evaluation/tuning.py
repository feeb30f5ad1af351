"""Search settings on the first part of a recording, and judge the best on the rest."""

import json
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import optuna
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.evaluation.goals import Goal, Part
from edgeclust.evaluation.space import Space
from edgeclust.text import printable

SEARCHED_SHARE = 0.7
MIN_GAIN = 0.01
"""The least gain on the held-out part for which to leave the present settings."""
RETRY_SECONDS = 0.5
JOURNAL_START = b'{"op_code"'

Run = Callable[[config.StreamConfig, list[Part]], None]
"""Replays the recording afresh with these settings, as far as the last part's end."""


class Tuning:
    def __init__(self, name: str, space: Space, goal: Goal, rows: int, run: Run) -> None:
        self.name, self.space, self.goal, self.run = name, space, goal, run
        boundary = round(SEARCHED_SHARE * rows) + 1
        self.searched, self.held_out = range(1, boundary), range(boundary, rows + 1)
        self.present = self._judge(space.stream)
        for part, which in zip(self.present, ("searched", "held-out"), strict=True):
            goal.check(part, which)

    def search(self, study: optuna.Study, trials: int, tell: Callable[[str], object]) -> None:
        @cache
        def score(encoded: bytes) -> float:
            part = Part(self.name, self.searched)
            self.run(msgspec.json.decode(encoded, type=config.StreamConfig), [part])
            return self.goal.score(part)

        for start in self.space.starts():
            study.enqueue_trial(start, skip_if_exists=True)
        for count in range(1, trials + 1):
            trial = study.ask()
            settings = self.space.suggest(trial)
            try:
                value = score(msgspec.json.encode(settings))
                study.tell(trial, value, skip_if_finished=True)
                outcome = f"{value:.3f} (best {study.best_value:.3f})"
            except UserError:  # each parameter is in range, but they do not go together
                study.tell(trial, state=TrialState.PRUNED)
                outcome = "refused"
            tell(f"trial {count}/{trials}: {outcome}  {_brief(settings)}")

    def conclude(self, study: optuna.Study, tell: Callable[[str], object]) -> config.StreamConfig:
        """The settings to use. Only the best trial is scored on the held-out part."""
        present = self.space.stream
        candidates = [(present, self.present)]
        if done := study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]):
            winner: Any = optuna.trial.FixedTrial(study.best_params)
            best = self.space.suggest(winner)
            candidates.append((best, self._judge(best)))
        untouched = present.algorithm is None and not present.params and present.sensitivity == 1
        names = ("defaults" if untouched else "present settings", f"best of {len(done)}")
        first, rest = (f"rows {r[0]:,}-{r[-1]:,}" for r in (self.searched, self.held_out))
        tell(f"{'':<18}{'searched, ' + first:<32}held out, {rest}")
        for name, (settings, parts) in zip(names, candidates, strict=False):
            searched, held_out = map(self.goal.figure, parts)
            tell(f"{name:<18}{searched:<32}{held_out:<32}{_brief(settings)}")
        best, (_, held_out_part) = candidates[-1]
        if self.goal.score(held_out_part) >= self.goal.score(self.present[1]) + MIN_GAIN:
            return best
        tell(f"Nothing beat the {names[0]} on the held-out part: keep them.")
        return present

    def _judge(self, settings: config.StreamConfig) -> list[Part]:
        parts = [Part(self.name, self.searched), Part(self.name, self.held_out)]
        self.run(settings, parts)
        return parts


def open_study(storage: str | None, name: str, seed: int) -> optuna.Study:
    """`storage` is a database URL, or the path of a journal file."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(
        storage=_open_storage(storage) if storage else None,
        study_name=name,
        # Workers with one seed would all try the same settings.
        sampler=optuna.samplers.TPESampler(seed=None if storage else seed),
        direction="maximize",
        load_if_exists=True,
    )


def _open_storage(place: str, attempts: int = 4) -> BaseStorage:
    try:
        return RDBStorage(place) if "://" in place else _open_journal(Path(place))
    except Exception as error:  # every database driver has errors of its own
        if attempts == 1:
            reason = str(error).partition("\n")[0] or type(error).__name__
            raise UserError(f"cannot use --storage: {reason}") from None
    # Workers that start together race to create a new database's tables.
    time.sleep(RETRY_SECONDS)
    return _open_storage(place, attempts - 1)


def _open_journal(path: Path) -> JournalStorage:
    """Optuna would append to a file of any kind."""
    with path.open("a+b") as file:
        file.seek(0)
        if not JOURNAL_START.startswith(file.read(len(JOURNAL_START))):
            raise ValueError(f"{path} holds something other than studies")
    return JournalStorage(JournalFileBackend(str(path)))


def as_toml(name: str, settings: config.StreamConfig) -> str:
    table = msgspec.to_builtins(settings) | {"algorithm": settings.algorithm_name}
    lines = (f"{key} = {_toml(value)}\n" for key, value in table.items())
    return f"[streams.{_key(name)}]\n{''.join(lines)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {_toml(each)}' for key, each in value.items())} }}"
    return printable(json.dumps(value, ensure_ascii=False), lambda char: f'"\\U{ord(char):08x}"')


def _key(name: str) -> str:
    return name if name.isascii() and name.replace("-", "_").isidentifier() else _toml(name)


def _brief(settings: config.StreamConfig) -> str:
    changed = {} if settings.sensitivity == 1 else {"sensitivity": settings.sensitivity}
    shown = settings.params | changed
    return " ".join([settings.algorithm_name, *(f"{key}={value}" for key, value in shown.items())])
