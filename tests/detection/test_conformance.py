"""What every detector must do. A new one needs an entry in `CASES`."""

import ast
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import pytest

from edgeclust.detection import constants, detectors, monitor
from edgeclust.detection.ensemble_state import save_ensembles
from edgeclust.state import pack, to_columns, unpack
from edgeclust.weighing import weigh
from tests.sensors import HOUR, MINUTE, Bench, noise, room, rooms, running, shifts, watts

REGISTRY = detectors.OF_A_READING | detectors.OF_A_FIELD | detectors.OF_A_SOURCE
MOST_BYTES = {"shape": 20_000}
"""Of one detector's saved state with its tails, where that is more than usual."""
USUAL_MOST_BYTES = 3000


class Case(NamedTuple):
    """The signals are healthy for `onset` rows. Then the first field of `device` has the fault."""

    signals: Callable[[int], dict]
    every: float
    onset: int
    reason: str
    words: str


def alone(**fields):
    return {"device": fields}


def leap(seed):
    return alone(bar=np.r_[noise(2000, 30, 1, seed), noise(20, 60)], hertz=noise(2020, 50, 1, 99))


def jump_within_range(seed):
    wave = 30 + 10 * np.sin(np.arange(2020) * 2 * np.pi / 100) + noise(2020, 0, 0.05, seed)
    return alone(bar=wave + np.r_[np.zeros(2000), 4 * (-1) ** np.arange(20)])


def freeze(seed):
    celsius = noise(2000, 20, 0.5, seed).round(1)
    return alone(celsius=np.r_[celsius, np.full(200, 20.0)])


def dead_compressor(seed):
    return alone(power=watts(np.r_[running(3000, seed=seed), np.zeros(300, bool)]))


def night_shift(seed):
    is_on = np.r_[shifts(21), shifts(1) | shifts(1, start=2)]
    return alone(power=watts(is_on) + noise(len(is_on), 0, 0.1, seed))


def small_step(seed):
    return alone(bar=np.r_[noise(3000, 30, 1, seed), noise(100, 28)])


def wear(seed):
    count = 48 * 60
    celsius = room(count, 1800) + noise(count, 0, 0.1, seed)
    return alone(celsius=celsius + np.arange(-count / 2, count / 2).clip(0) / 48 * 0.08)


def stray_room(seed):
    first, *others = rooms(24 * 45, seed=seed)
    first += np.arange(-24 * 40, 24 * 5).clip(0) / 24
    return alone(celsius=first) | {f"room{n}": {"celsius": each} for n, each in enumerate(others)}


def calmed(seed):
    return alone(bar=np.r_[noise(3000, 30, 1, seed), noise(200, 30, 0.05)])


def reversed_sawtooth(seed):
    tooth = np.r_[np.linspace(-1, 1, 13), np.linspace(1, -1, 6)[1:-1]]
    wave = np.r_[np.tile(tooth, 150), np.tile(np.roll(tooth[::-1], 1), 10)]
    return alone(bar=30 + wave + noise(len(wave), 0, 0.1, seed))


def slipping_pump(seed):
    load = 5 + 3 * np.sin(np.arange(3100) / 40) + noise(3100, 0, 0.4, seed)
    lost = np.arange(-3000, 100).clip(0, 40) / 40 * 8
    return alone(
        bar=10 * load - lost + noise(3100, 0, 0.5, seed + 10),
        torque=load,
        speed=20 * load + noise(3100, 0, 1, seed + 20),
    )


def between_modes(seed):
    is_fast = np.r_[running(3000, on=(20, 200), off=(20, 200), seed=seed), np.full(40, 0.5)]
    hertz = 40 + 20 * is_fast + noise(len(is_fast), 0, 0.5, seed)
    return alone(hertz=hertz, phases=np.full(len(hertz), 3))


CASES = {
    "level": Case(leap, MINUTE, 2000, "novel", "; it is usually"),
    "surprise": Case(jump_within_range, MINUTE, 2000, "novel", "its last readings pointed to"),
    "frozen": Case(freeze, MINUTE, 2000, "frozen", "has been exactly 20 °C for"),
    "runs": Case(dead_compressor, MINUTE, 3000, "stuck", "it usually starts within"),
    "season": Case(night_shift, 15 * MINUTE, 21 * 96, "wrong_time", "in the hour from 02:00"),
    "shift": Case(small_step, MINUTE, 3000, "shift", "usually"),
    "drift": Case(wear, 30 * MINUTE, 48 * 30, "drift", "over the last day"),
    "peers": Case(stray_room, HOUR, 24 * 40, "drift", "the sources that it moves with"),
    "roughness": Case(calmed, MINUTE, 3000, "roughness", "jitters less than usual"),
    "shape": Case(reversed_sawtooth, MINUTE, 17 * 150, "shape", "an unfamiliar pattern"),
    "relation": Case(slipping_pump, MINUTE, 3000, "novel", "going by the other fields"),
    "clusters": Case(between_modes, MINUTE, 3000, "novel", "in the nearest mode"),
}

each_detector = pytest.mark.parametrize("name", REGISTRY)


class Trial(Bench):
    """Plays one detector's case, and notes when that detector fires, and in how many alerts."""

    def __init__(self, name, seed=0, convert=lambda column: column):
        self.name, self.case, self.alerts, self.fired = name, CASES[name], 0, []
        super().__init__(self.case.every)
        self.signals = _mapped(self.case.signals(seed), convert)

    def run(self, start=0, stop=None):
        return self.play(_mapped(self.signals, lambda column: column[start:stop]))

    def run_fault(self):
        """The alerts after the onset."""
        self.run(0, self.case.onset)
        return [event for event in self.run(self.case.onset) if event.type == "anomaly"]

    def hear(self, reading):
        before = len(self.events)
        super().hear(reading)
        if self.verdicts[-1].anomalous and any(tail.firing for tail in self.tails(reading.source)):
            self.fired.append(reading.time)
            self.alerts += any(event.type == "anomaly" for event in self.events[before:])

    def ensemble(self, source="device"):
        monitor = self.sensors[source].monitor
        return monitor.joint if self.name in detectors.OF_A_SOURCE else monitor.ensembles[0]

    def tails(self, source="device"):
        ensemble = self.ensemble(source)
        slots = [slot for name, _, _, slot in ensemble.places() if name == self.name]
        return [ensemble.tails[slot] for slot in slots if ensemble.tails[slot]]

    def is_judging(self):
        return any(np.isfinite(tail.margin) for tail in self.tails())


def _mapped(signals, change):
    return {
        source: {field: change(column) for field, column in fields.items()}
        for source, fields in signals.items()
    }


@cache
def plain(name):
    trial = Trial(name)
    return trial, trial.run_fault()


def test_every_detector_is_registered_and_has_a_case():
    files = {path.stem for path in Path(detectors.__file__).parent.glob("[!_]*.py")}
    assert files == REGISTRY.keys() == CASES.keys()


@each_detector
def test_it_catches_a_fault_of_its_own_kind(name):
    trial, (alert, *_) = plain(name)
    assert trial.case.words in alert.message
    assert (alert.source, alert.reason) == ("device", trial.case.reason)
    assert alert.fields[0].name == next(iter(trial.signals["device"]))
    assert trial.alerts


@each_detector
def test_it_seldom_alerts_on_healthy_noise(name):
    trials = [Trial(name, seed) for seed in range(1, 5)]
    for trial in trials:
        trial.run(0, trial.case.onset)
    assert all(trial.is_judging() for trial in trials)
    assert sum(trial.alerts for trial in trials) <= 1


@each_detector
@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1.8, 1e6)])
def test_units_and_offset_do_not_matter(name, unit, offset):
    (expected, _), trial = plain(name), Trial(name, convert=lambda column: column * unit + offset)
    assert trial.run_fault()
    # Zero means something to an appliance: with a floor far above it, more detectors have a say.
    leeway = 15 * MINUTE if offset and name == "runs" else 0
    assert abs(trial.fired[0] - expected.fired[0]) <= leeway


@each_detector
def test_it_continues_exactly_after_a_restore(name):
    (steady, _), restarted = plain(name), Trial(name)
    onset, rows = steady.case.onset, len(steady.verdicts) // len(steady.signals)
    for start, stop in pairwise([*range(0, onset, 331), *range(onset, rows, 37), rows]):
        restarted.run(start, stop)
        restarted.restart()
    assert (restarted.events, restarted.verdicts) == (steady.events, steady.verdicts)
    assert pack(restarted.sensor.monitor.save()) == pack(steady.sensor.monitor.save())


@each_detector
def test_its_state_has_a_ceiling(name):
    trial = Trial(name)
    for _ in range(2):
        trial.run(0, trial.case.onset)
        size = len(
            pack([save_ensembles([trial.ensemble()])["detectors"][name], to_columns(trial.tails())])
        )
        assert size <= MOST_BYTES.get(name, USUAL_MOST_BYTES)


@each_detector
def test_missing_values_neither_alarm_nor_blind_it(name):
    """NaN is what a source's features give for a field that has gone unreported."""
    trial = Trial(name)
    column, onset = next(iter(trial.signals["device"].values())), trial.case.onset
    for start, length in [(1, 3), (100, 1), (onset // 3, 1), (onset // 2, 30)]:
        column[start : start + length] = np.nan
    trial.run(0, onset)
    assert not trial.alerts
    assert any(trial.case.words in event.message for event in trial.run(onset))
    assert all(np.isfinite(verdict.score) for verdict in trial.verdicts)
    assert b"null" not in msgspec.json.encode(trial.events)


def without(name, saved):
    """Saved ensembles, less one detector and its tails."""
    kept = [at for at, (_, owner, _) in enumerate(saved["owners"]) if owner != name]
    tails = {key: [column[at] for at in kept] for key, column in saved["tails"].items() if kept}
    tails = {key: np.array(column, float) for key, column in tails.items()}
    detectors = {key: each for key, each in saved["detectors"].items() if key != name}
    return [saved["own"], detectors, tails, [saved["owners"][at] for at in kept]]


@each_detector
def test_a_detector_of_another_version_warms_up_alone(name):
    trial = Trial(name)
    trial.run(0, trial.case.onset)
    before, state = (unpack(pack(trial.sensor.save())) for _ in range(2))
    part = "of_source" if name in detectors.OF_A_SOURCE else "of_fields"
    state["monitor"][part]["detectors"][name][0] -= 1
    del trial.sensors["device"]
    trial.sensor.restore(state)
    assert not trial.tails()
    after = unpack(pack(trial.sensor.save()))
    for each in (before, after):
        each["monitor"][part] = without(name, each["monitor"][part])
    assert pack(after["monitor"]) == pack(before["monitor"])

    trial.verdicts = []
    trial.run(0, trial.case.onset)
    assert all(verdict.progress == 1 for verdict in trial.verdicts)
    assert trial.is_judging()


def test_a_source_of_three_fields_fits_in_50_kilobytes():
    trial, _ = plain("relation")
    assert weigh(trial.sensor) - weigh(trial.sensor.history) <= 50_000  # that judges nothing


def test_there_are_few_tuned_constants_and_each_says_what_it_trades():
    body = ast.parse(Path(constants.__file__).read_text()).body
    notes = {
        node.targets[0].id: following
        for node, following in pairwise([*body, None])
        if isinstance(node, ast.Assign) and node.targets[0].id not in ("HOUR", "DAY", "WEEK")
    }
    assert notes.keys() | {"HOUR", "DAY", "WEEK"} == set(filter(str.isupper, vars(constants)))
    assert len(notes) <= 25
    for name, note in notes.items():
        assert isinstance(note, ast.Expr) and note.value.value.endswith("."), name


@pytest.mark.parametrize("name", ["shift", "peers", "roughness", "shape", "relation", "clusters"])
def test_no_other_detector_catches_its_fault(name, monkeypatch):
    """These earn little on the benchmarks, and are kept for this."""
    for registry in ("FIELD_REGISTRY", "OF_A_SOURCE"):
        others = {key: kind for key, kind in getattr(monitor, registry).items() if key != name}
        monkeypatch.setattr(monitor, registry, others)
    assert Trial(name).run_fault() == []
