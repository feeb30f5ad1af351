import subprocess
import tomllib

import msgspec
import numpy as np
import optuna
import pytest

from edgeclust import algorithms, config
from edgeclust.algorithms.nominal import rule
from edgeclust.engine.model import Verdict
from edgeclust.errors import UserError
from edgeclust.evaluation import tuning
from edgeclust.evaluation.goals import WEEK, Goal, Part
from edgeclust.evaluation.space import Space, dimensions
from edgeclust.events import Event
from edgeclust.records import Reading
from tests.rig import COMMAND, ENVIRONMENT, cli

STREAM = config.StreamConfig(topics=("#",))


def tuned(is_right, trials=4):
    """Tune a recording of 100 rows, whose clusters are true where `is_right(settings, row)`."""
    reached = []

    def run(settings, parts):
        reached.append(parts[-1].rows[-1])
        for row in range(1, parts[-1].rows.stop):
            verdict = Verdict("a", row % 2 if is_right(settings, row) else 0)
            for part in parts:
                part.record(row, "s", Reading("a", row, (), []), verdict, "xy"[row % 2])

    space = Space(STREAM, pinned=None, sensitivity=False)
    search, said = tuning.Tuning("s", space, Goal("classes"), 100, run), []
    search.search(study := tuning.open_study(None, "test", 0), trials, said.append)
    return search.conclude(study, said.append), said, reached


@pytest.fixture(scope="module")
def blobs(tmp_path_factory):
    rng = np.random.default_rng(0)
    true = rng.integers(0, 3, 1500)
    points = rng.normal(0, 0.3, (1500, 2)) + 5 * true[:, None]
    path = tmp_path_factory.mktemp("tune") / "blobs.csv"
    np.savetxt(path, np.c_[points, true], "%g", ",", header="x,y,kind", comments="")
    return path


def test_what_wins_on_both_parts_is_recommended_and_the_search_never_sees_the_second():
    best, _, reached = tuned(lambda settings, row: settings.algorithm == "birch")
    assert (best.algorithm, best.params) == ("birch", {})
    assert reached == [100, 70, 70, 70, 70, 100]


def test_what_wins_only_on_the_searched_part_is_not():
    best, said, _ = tuned(lambda settings, row: (settings.algorithm == "birch") == (row <= 70))
    assert best == STREAM
    assert "Nothing beat the defaults" in said[-1]


def test_settings_that_an_algorithm_refuses_cost_only_their_trial():
    def is_right(settings, row):
        if settings.algorithm:
            raise UserError("no")

    best, said, _ = tuned(is_right)
    assert best == STREAM and "refused" in said[0]


@pytest.mark.parametrize("name", [*algorithms.CLUSTERERS, "nominal"])
def test_a_search_starts_at_the_defaults_and_stays_within_bounds(name):
    kind = rule.NominalParams if name == "nominal" else algorithms.lookup(name).Params
    space = Space(msgspec.structs.replace(STREAM, algorithm=name), pinned=[], sensitivity=True)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.enqueue_trial(*space.starts())
    first, *others = (space.suggest(study.ask()) for _ in range(20))
    assert first == space.stream
    assert {key for each in others for key in each.params} == {d.name for d in dimensions(name)}
    for each in others:
        try:
            config.convert(each.params, kind)
        except UserError as error:
            assert "Expected" not in str(error)


def test_the_alert_rate_is_per_warm_source_and_leaves_out_silences():
    part = Part("s", range(1, 4))
    for row, progress in enumerate((0.5, 1, 1, 1), 1):
        for source in "ab":
            reading = Reading(source, row * WEEK, (), [])
            part.record(row, "s", reading, Verdict(source, progress=progress), None)
        for reason in "novel", "silent":
            where = {"stream": "s", "source": "a", "time": "", "message": ""}
            part.event(Event(id="", type="anomaly", reason=reason, **where))
    assert (part.alerts, part.weeks) == (3, 2)
    assert Goal("alerts", 1.5).score(part) == 1 > Goal("alerts", 1).score(part)


def test_a_printed_configuration_reads_back():
    stream = config.StreamConfig(
        topics=('a/"b"/😀\\',), algorithm="dbstream", params={"radius": 1e-7}, rename={"x.y": "z"}
    )
    tables = tomllib.loads(tuning.as_toml("a.b", stream))
    assert config.convert(tables, config.Config).streams == {"a.b": stream}


def test_tune_mends_a_bad_radius(blobs, tmp_path):
    path, label = tmp_path / "edgeclust.toml", ("--label", "kind")
    path.write_text('[streams.s]\ntopics = ["#"]\nalgorithm = "dbstream"\nparams = {radius = 50}')
    done = cli("tune", blobs, *label, "--config", path, "--algorithm", "dbstream", "--trials", 3)
    assert "trial 3/3" in done.stderr and "held out, rows 1,051-1,500" in done.stderr
    path.write_text(done.stdout)
    said = cli("replay", blobs, *label, "--config", path).stderr
    last = next(line for line in said.splitlines() if "1,001-1,500" in line)
    assert float(last.split()[2]) > 0.8


def test_a_study_may_live_in_a_database(tmp_path):
    url = f"sqlite:///{tmp_path}/study.db"
    tuning.open_study(url, "test", 0).ask()
    assert len(tuning.open_study(url, "test", 0).trials) == 1


def test_workers_share_a_study(blobs, tmp_path):
    options = ["tune", blobs, "--label", "kind", "--trials", "2", "--algorithm", "dbstream"]
    options += ["--storage", tmp_path / "study.log"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "env": ENVIRONMENT}
    workers = [subprocess.Popen([*COMMAND, *options], text=True, **quiet) for _ in range(2)]
    said = [worker.communicate()[1] for worker in workers]
    assert [worker.returncode for worker in workers] == [0, 0], said
    assert "best of 4" in "".join(said)


def test_labels_that_give_nothing_to_aim_for_are_refused(blobs):
    said = cli("tune", blobs, "--label", "kind", "--truth", "anomalies", expect=2).stderr
    assert "no mix of normal and anomalous labels" in said


def test_storage_that_cannot_be_used_is_the_users_mistake(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "RETRY_SECONDS", 0)
    (notes := tmp_path / "notes.txt").write_text("precious\n")
    for storage in "nonsense://", f"{tmp_path}/missing/study.log", str(notes):
        with pytest.raises(UserError, match="cannot use --storage"):
            tuning.open_study(storage, "test", 0)
    assert notes.read_text() == "precious\n"
