import json
import tracemalloc
from itertools import cycle, islice

import msgspec
import numpy as np
import pytest

from edgeclust.errors import UserError
from edgeclust.state import pack
from edgeclust.weighing import weigh
from tests.crowds import Bench, address, partition, traffic

GROUPS = [client % 3 for client in range(12)]
ADDRESSES = [address(client) for client in range(len(GROUPS))]
CAMERA, LAPTOP = "10.9.9.9", ADDRESSES[0]
ROUTINE = ["time.example", "cloud.example", "cloud.example", "video.example"]


def repeat(sites, visits):
    return list(islice(cycle(sites), visits))


def random_names(count):
    return [
        f"{number:x}.example" for number in np.random.default_rng(0).integers(2**60, size=count)
    ]


def leaves(node):
    return (
        [x for child in node["children"] for x in leaves(child)]
        if isinstance(node, dict)
        else [node]
    )


@pytest.fixture(scope="module")
def settled():
    bench = Bench()
    bench.play((CAMERA, site) for site in repeat(ROUTINE, 1000))
    verdicts = bench.play(traffic(GROUPS, np.random.default_rng(0), 40_000))
    assert not any(verdict.anomalous for verdict in verdicts)
    return bench


@pytest.fixture
def home(settled):
    return settled.restarted()


def test_groups_are_found_and_announced_with_their_members(settled):
    assert settled.groups([*ADDRESSES, CAMERA]) == [*GROUPS, 3]
    told = {}
    for event in settled.events:
        told |= dict.fromkeys(
            event.joined or [event.source] * (event.type == "entity_moved"), event.cluster
        )
    status = settled.crowd.describe()
    assert told == {source.source: source.cluster for source in status.sources}
    assert sorted(leaves(status.details["hierarchy"])) == sorted(c.id for c in status.clusters)


def test_steady_traffic_changes_nothing(home):
    home.play(traffic(GROUPS, np.random.default_rng(1), 30_000))
    assert home.events == []


def test_a_client_that_changes_its_habits_moves_to_the_other_group(home):
    before = {source.identity: source for source in home.crowd.describe().sources}
    home.play(traffic([1, *GROUPS[1:]], np.random.default_rng(1), 120_000))
    moves = [event for event in home.events if event.type == "entity_moved"]
    assert {event.source for event in moves} == {before[LAPTOP].source}
    assert moves[0].others == [before[LAPTOP].cluster]
    assert moves[-1].cluster == before[ADDRESSES[1]].cluster


@pytest.mark.parametrize("site", ["new.example", "site0.example"])
@pytest.mark.parametrize("company", [ROUTINE, []])
def test_one_new_site_is_no_incident(home, site, company):
    assert home.worst(CAMERA, repeat([site, *company], 1000)) < 1


def test_a_camera_with_new_domains_stays_anomalous_until_accepted(home):
    rogue = repeat([*ROUTINE, *random_names(5)], 900)
    verdicts = home.play((CAMERA, site) for site in rogue)
    assert all(verdict.anomalous for verdict in verdicts[9:])
    finding = home.crowd.explain("client-1")
    assert finding.message.startswith("lately visited 4 unfamiliar sites;")
    home.crowd.accept("client-1")
    assert home.worst(CAMERA, rogue * 3) < 1
    assert home.worst(CAMERA, random_names(20)) >= 1


def test_a_burst_of_random_names_is_an_incident_that_passes(home):
    assert home.worst(LAPTOP, random_names(60)) >= 1
    verdicts = home.play(traffic(GROUPS, np.random.default_rng(1), 20_000))
    assert not any(verdict.anomalous for verdict in verdicts[10_000:])
    assert home.groups(ADDRESSES) == GROUPS


def test_someone_else_at_the_keyboard_is_an_incident(home):
    visits = traffic(GROUPS, np.random.default_rng(1), 5000, shared=0.3)
    assert home.worst(LAPTOP, [site for client, site in visits if client == ADDRESSES[1]]) >= 1


def test_what_its_group_does_is_not_strange():
    def worst(mates):
        bench, extra = Bench(), random_names(3)
        shared = [f"{number}.example" for number in range(20)]
        for site, more in zip(repeat(shared, 3000), cycle(extra)):
            bench.play([("a", site), *((m, s) for m in "bc" for s in (mates + site, more))])
        return bench.worst("a", extra)

    assert worst(mates="") < 1 <= worst(mates="other.")


def test_scores_are_zero_during_warm_up():
    verdicts = Bench().play((CAMERA, site) for site in random_names(600))
    assert all((verdict.score > 0) == (verdict.progress == 1) for verdict in verdicts)
    assert verdicts[-1].progress == 1


def test_sensitivity_moves_the_threshold(settled):
    scores = [settled.restarted(sensitivity=s).worst(CAMERA, random_names(2)) for s in (1, 2)]
    assert scores[0] < 1 <= scores[1]


def test_a_frozen_client_is_judged_but_not_learned(home):
    home.context.frozen.add("client-1")
    assert home.worst(CAMERA, repeat(["a.example", "b.example"], 2000)) < 1
    assert home.worst(CAMERA, repeat(["a.example", "b.example", "c.example"], 600)) >= 1


@pytest.mark.parametrize("rule", ["affinity", "paper"])
def test_a_restored_crowd_continues_exactly(rule):
    rng = np.random.default_rng(2)
    visits = traffic(GROUPS, rng, 8000) + traffic([0, 1] * 10, rng, 8000)
    visits[9000:9000] = [(LAPTOP, site) for site in random_names(1500)]
    settings = {"params": {"rule": rule, "initial_windows": 2}, "reveal": True, "budget": 300_000}
    straight, broken, events = Bench(**settings), Bench(**settings), []
    for start in range(0, len(visits), 777):
        part, broken = visits[start : start + 777], broken.restarted()
        assert broken.play(part) == straight.play(part)
        events += broken.events
        broken.crowd.describe()
    assert events == straight.events
    assert {"source_unwatched", "cluster_new"} <= {event.type for event in events}
    assert pack(broken.crowd.save()) == pack(straight.crowd.save())


def test_no_address_or_site_is_told_and_no_site_is_saved(home, settled):
    home.worst(CAMERA, random_names(9))
    told = msgspec.json.encode([settled.events, home.crowd.explain("client-1")])
    assert b"10.0." not in told
    assert b"example" not in told + pack(home.crowd.save())


def test_names_are_used_only_as_the_user_asks(settled):
    named = settled.restarted(names={CAMERA: "porch", "fd00::9": "porch"})
    assert [v.source for v in named.play([(CAMERA, "a"), ("fd00::9", "a")])] == ["porch"] * 2
    assert {named.crowd.resolve(name) for name in ("porch", CAMERA, "fd00::9")} == {"porch"}
    assert named.crowd.resolve("stranger") is None

    joined = settled.restarted(names={CAMERA: "one", LAPTOP: "one"}).crowd.describe()
    assert [status.source for status in joined.sources].count("one") == 1

    revealed = settled.restarted(reveal=True)
    revealed.worst(CAMERA, ["a.example", "b.example", "c.example"])
    assert "such as c.example, b.example" in revealed.crowd.explain(CAMERA).message
    assert b"example" not in pack(revealed.restarted(reveal=False).crowd.save())


@pytest.mark.parametrize("rule", ["affinity", "paper"])
def test_forgotten_clients_leave_no_trace_and_their_aliases_are_not_reused(rule):
    bench, rng = Bench(params={"rule": rule, "initial_windows": 2}), np.random.default_rng(0)
    bench.play(traffic(GROUPS, rng, 6000))
    for identity in ADDRESSES:
        bench.crowd.forget(bench.crowd.resolve(identity))
        assert pack(identity) not in pack(bench.crowd.save())
        status = bench.crowd.describe()
        clusters = sorted(cluster.id for cluster in status.clusters)
        assert sorted(leaves(status.details["hierarchy"])) == (clusters or [None])
    assert not bench.crowd.population.shares.any()
    assert bench.play(traffic(GROUPS, rng, 6000))[0].source == "client-13"


def test_an_idle_client_expires(settled):
    bench = settled.restarted(params={"idle_days": 0.4})
    bench.play(traffic(GROUPS, np.random.default_rng(1), 6000))
    assert [(e.type, e.source[:6]) for e in bench.events] == [
        ("source_gone", "client"),
        ("cluster_gone", "group-"),
    ]
    assert bench.crowd.resolve(CAMERA) is None


def test_endless_new_names_grow_nothing_and_displace_no_regular():
    bench, names = Bench(budget=500_000), random_names(6000)
    bench.play(traffic(GROUPS, np.random.default_rng(0), 10_000))
    for start in range(0, len(names), 500):
        bench.play(
            (client, name) for name in names[start : start + 500] for client in (name, LAPTOP)
        )
        assert weigh(bench.crowd) <= bench.budget
    assert all(map(bench.crowd.resolve, ADDRESSES))
    crowd = bench.crowd
    assert crowd.evicted + crowd.turned_away + len(crowd.clients) == len(names) + len(ADDRESSES)
    assert not any(event.type == "source_gone" for event in bench.events)


def test_nbytes_is_near_the_memory_held(settled):
    tracemalloc.start()
    twin = settled.restarted()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert weigh(twin.crowd) == pytest.approx(held, rel=0.25)


def test_the_default_budget_holds_500_clients():
    assert Bench().crowd.capacity >= 500


def test_a_hierarchy_of_many_strangers_is_shallow_plain_data():
    bench = Bench()
    bench.play(
        (f"c{c}", f"{site}")
        for _ in range(4)
        for c in range(200)
        for site in [0, *range(c * 20, c * 20 + 20)]
    )
    tree = json.loads(json.dumps(bench.crowd.describe().details["hierarchy"]))
    assert partition(leaves(tree)) == list(range(200))
    assert len(tree["children"]) > 100


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"algorithm": "dbstream"}, "uses 'nominal'"),
        ({"params": {"windw": 5}}, "did you mean 'window'"),
        ({"params": {"rule": "other"}}, "params.rule"),
        ({"names": {CAMERA: "client-3"}}, "looks like an alias"),
    ],
)
def test_bad_settings_are_the_users_mistake(settings, complaint):
    with pytest.raises(UserError, match=complaint):
        Bench(**settings)
