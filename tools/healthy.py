#!/usr/bin/env python3
"""Count the alerts that healthy simulated sensors raise, with default settings.

    tools/healthy.py [--devices N]

Each device gives 3,000 readings from its first. Prints a table of alerts per device.
"""

import argparse
from collections.abc import Callable
from itertools import accumulate

import numpy as np

from edgeclust import config
from edgeclust.engine.engine import Engine
from edgeclust.records import Reading
from edgeclust.storage.scratch import ScratchPages

READINGS = 3000
START, DAY = 1767571200, 86400
CASES = (60, 1), (60, 3), (300, 1), (300, 3)
"""Seconds between readings, and fields."""

Signal = Callable[[np.ndarray, np.ndarray], np.ndarray]
SIGNALS: dict[str, Signal] = {
    "White noise": lambda noise, hour: noise,
    "Rounded noise": lambda noise, hour: (20 + 0.15 * noise).round(1),
    "Smooth noise, AR(0.9)": lambda noise, hour: np.array(
        list(accumulate(noise, lambda last, new: 0.9 * last + new))
    ),
    "A room's daily cycle": lambda noise, hour: (20 + 2 * np.sin(hour) + 0.15 * noise).round(1),
}


def alerts(signal: Signal, every: int, fields: int, seed: int) -> int:
    rng, seconds = np.random.default_rng(seed), every * np.arange(float(READINGS))
    noise = rng.normal(size=(READINGS, fields))
    hour_angle = 2 * np.pi * (seconds[:, None] / DAY + rng.random(fields))
    engine = Engine(ScratchPages())
    engine.configure({"home": config.StreamConfig(topics=("#",))}, config.Limits())
    names = tuple(f"field{n}" for n in range(fields))
    for time, values in zip(seconds.tolist(), signal(noise, hour_angle).tolist(), strict=True):
        engine.streams["home"].observe(Reading("device", START + time, names, values))
    return sum(event.type == "anomaly" for event in engine.events)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--devices", type=int, default=100, help="for each figure")
    seeds = range(parser.parse_args().devices)
    print("| Signal |", *(f"{fields} every {every} s |" for every, fields in CASES))
    print("|---" * (1 + len(CASES)) + "|")
    for name, signal in SIGNALS.items():
        rates = (np.mean([alerts(signal, *case, seed) for seed in seeds]) for case in CASES)
        print(f"| {name} |", *(f"{rate:.2f} |" for rate in rates))


if __name__ == "__main__":
    main()
