"""Sources that move alike are judged against each other."""

import tracemalloc
from time import process_time

import numpy as np
import pytest

from edgeclust.detection.peer_groups import PeerGroups
from edgeclust.detection.signal import Signal
from edgeclust.state import pack, unpack
from tests.sensors import HOUR, Bench, noise, rooms

HEALTHY, AFTER = 24 * 40, 24 * 5


def alerting(temperatures):
    bench = Bench(HOUR)
    for hours in (slice(HEALTHY), slice(HEALTHY, None)):
        sources = {f"room{n}": {"celsius": each[hours]} for n, each in enumerate(temperatures)}
        events = bench.play(sources)
    return {event.source for event in events if event.type == "anomaly"}


def rise(degrees, hours):
    return degrees * (np.arange(-HEALTHY, AFTER) / hours).clip(0, 1)


@pytest.mark.parametrize("seed", range(3))
def test_one_room_that_drifts_alerts(seed):
    first, *others = rooms(HEALTHY + AFTER, seed=seed)
    assert alerting([first + rise(3, 72), *others]) == {"room0"}


@pytest.mark.parametrize("seed", range(3))
def test_a_heatwave_does_not_alert_though_it_would_in_a_lone_room(seed):
    heated = [each + rise(6, 48) for each in rooms(HEALTHY + AFTER, seed=seed)]
    assert alerting(heated[:1])
    assert not alerting(heated)


def gaps(peer_groups, departures, start=0):
    """How far each source lies from its peers in the end, given hourly departures."""
    field, found = Signal(False), {}
    field.activity.variance = 1.0
    for hour, row in enumerate(zip(*departures.values(), strict=True), start):
        for source, field.quick_mean in zip(departures, row, strict=True):
            peer_groups.compare(source, [("celsius", field)], hour * HOUR)
            found[source] = field.peer_gap
    return found


def alike(count, hours=120, seed=0):
    return {f"room{seed}.{n}": each - 20 for n, each in enumerate(rooms(hours, count, seed))}


def test_groups_are_found_with_no_setting_and_a_loner_has_none():
    walks = [np.cumsum(noise(120, seed=seed)) for seed in range(3)]
    sources = {f"{group}.{n}": walks[group] + n for group in range(2) for n in range(3)}
    found = gaps(PeerGroups(), sources | {"loner": walks[2]})
    assert np.isnan(found.pop("loner"))
    assert list(found.values()) == pytest.approx([-1, 0, 1] * 2, abs=1e-3)


def test_work_and_memory_grow_about_linearly():
    def cost(count):
        peer_groups, sources = PeerGroups(), alike(count, hours=74)
        began = process_time()
        assert np.isfinite(list(gaps(peer_groups, sources).values())).all()
        seconds = process_time() - began
        tracemalloc.start()
        gaps(peer_groups, dict.fromkeys(sources, (0.0,)), start=96)  # the groups are found afresh
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return np.array([seconds, peak, len(pack(peer_groups.save()))])

    assert (cost(800) < 2.5 * 8 * cost(100)).all()


@pytest.mark.parametrize("gone", ["room0.0", "room0.2", "room0.4"])
def test_a_forgotten_source_leaves_no_trace_and_the_others_keep_their_places(gone):
    sources, peer_groups, without = alike(5), PeerGroups(), PeerGroups()
    gaps(peer_groups, sources)
    peer_groups.forget(gone)
    assert gone.encode() not in pack(peer_groups.save())
    del sources[gone]
    gaps(without, sources)
    later = {source: each[-1:] for source, each in sources.items()}
    assert gaps(peer_groups, later, 121) == gaps(without, later, 121)
    for source in sources:
        peer_groups.forget(source)
    assert not peer_groups.save()["fields"]


def test_it_continues_exactly_after_a_restore():
    steady, restored = PeerGroups(), PeerGroups()
    gaps(steady, alike(5))
    steady.forget("room0.1")
    restored.restore(unpack(pack(steady.save())))
    assert gaps(restored, alike(7), 120) == gaps(steady, alike(7), 120)
    assert pack(restored.save()) == pack(steady.save())
