"""A setting or option is either acted on or refused."""

import re

import pytest
from click.testing import CliRunner

import edgeclust
from edgeclust import config
from edgeclust.cli import main
from edgeclust.errors import UserError
from tests.simulation import Node, read_status

SENSOR = '[streams.a]\ntopics = ["x"]\n'
BROWSING = f'{SENSOR}kind = "browsing"\n'


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (f'{SENSOR}exclude = ["lock"]', "streams.a.exclude"),
        (f'{SENSOR}names = {{ a = "b" }}', "streams.a.names"),
        (f"{SENSOR}reveal = true", "streams.a.reveal"),
        (f'{SENSOR}entity = "who"', "streams.a.entity"),
        (f'{SENSOR}value = "site"', "streams.a.value"),
        (f'{SENSOR}time = ""', "streams.a.time"),
        (f'{SENSOR}algorithm = "boceds-tshc"\nparams = {{ radius = 1, window = 200 }}', "window"),
        (f'{BROWSING}fields = ["a"]', "streams.a.fields"),
        (f'{BROWSING}ignore = ["a"]', "streams.a.ignore"),
        (f'{BROWSING}key = "a"', "streams.a.key"),
        (f'{BROWSING}rename = {{ a = "b" }}', "streams.a.rename"),
        (f"{BROWSING}params.delta = 0.1", "params.delta"),
        (f"{BROWSING}params.initial_windows = 3", "params.initial_windows"),
        (f'{BROWSING}params = {{ rule = "paper", half_life = 99 }}', "params.half_life"),
        ('[mqtt]\nurl = "mqtt://localhost/home"', "url must end"),
        ('[mqtt]\nurl = "ws://localhost/mqtt?a=1"', "url must end"),
        ('[mqtt]\nurl = "mqtt://me@localhost"\nusername = "you"', "different users"),
        ('[homeassistant]\nprefix = "ha"', "homeassistant.prefix"),
        ('[metrics]\naddress = "::1"', "metrics.address"),
    ],
)
def test_a_key_that_nothing_would_read_is_refused(tmp_path, text, key):
    (path := tmp_path / "edgeclust.toml").write_text(text)
    with pytest.raises(UserError, match=re.escape(key)):
        config.load(path)


def test_a_parameter_that_nothing_would_read_is_refused_from_python():
    with pytest.raises(UserError, match="window has no effect"):
        edgeclust.clusterer("boceds-tshc", radius=1, window=200)


def reopened(path, stream, unread, traffic):
    """The status of a state file that was written with the `unread` keys, once they are removed."""
    for keys in (stream | unread, stream):
        node = Node(path, config.convert({"streams": {"a": keys}}, config.Config))
        node.deliver(traffic)
        node.session.snapshot()
        node.crash()
        traffic = []
    return read_status(path)


def test_a_state_file_opens_whole_though_it_holds_a_refused_key(tmp_path):
    traffic = [("x", {"level": 1})] * 9
    status = reopened(tmp_path / "state.db", {"topics": ["x"]}, {"exclude": ["y"]}, traffic)
    assert [source.source for source in status.sources] == ["x"]


def test_removing_a_refused_key_keeps_what_was_learned(tmp_path):
    stream = {"topics": ["x"], "kind": "browsing"}
    unread = {"fields": ["site"], "params": {"delta": 0.1}}
    status = reopened(tmp_path / "state.db", stream, unread, [("x", {"user": "a", "site": "b"})])
    assert (len(status.sources), status.set_aside) == (1, [])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDGECLUST_CONFIG", "edgeclust.toml")
    (tmp_path / "edgeclust.toml").write_text('state.path = "state.db"')
    (tmp_path / "table.csv").write_text("device,level,truth\n" + "a,1,0\n" * 5)
    (tmp_path / "traffic.log").write_text('{"time":1767225600,"topic":"a","payload":"1"}\n' * 5)
    return lambda line: CliRunner().invoke(main, line)


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("status --algorithm dbstream", "--algorithm"),
        ("forget a --topic a", "--topic"),
        ("status --set limits.memory=1MiB", "no effect"),
        ("decode table.csv --param radius=1", "--param"),
        ("decode table.csv --state state.db", "--state"),
        ("replay table.csv --state ''", "empty"),
        ("replay table.csv --broker mqtt://localhost", "need --publish"),
        ("replay table.csv --set homeassistant.discovery=true", "no effect"),
        ("replay table.csv --key device --source b", "--source needs"),
        ("replay table.csv --topic a", "--topic needs"),
        ("replay table.csv --kind sensor --entity device --value level", "no effect"),
        ("replay table.csv --entity device --value level --decimal ,", "--decimal needs"),
        ("replay traffic.log --label truth", "--label needs"),
        ("replay traffic.log traffic.log --date-order dmy", "--date-order needs"),
        ("tune table.csv --storage study.log --seed 1", "--seed"),
    ],
)
def test_an_option_that_nothing_would_read_is_refused(run, line, says):
    done = run(line)
    assert done.exit_code == 2
    assert says in done.stderr


def test_an_option_need_suit_only_one_of_the_files(run):
    done = run("decode traffic.log table.csv --source b --topic a")
    assert (done.exit_code, len(done.stdout.splitlines())) == (0, 10)
