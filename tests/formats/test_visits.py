import json
from datetime import datetime
from math import isfinite, nan

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeclust import config
from edgeclust.errors import UserError
from edgeclust.formats.messages.visits import VisitDecoder
from edgeclust.records import Message, Skip, Visit
from edgeclust.state import pack, unpack


def at(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


SENT = at("2026-03-14T09:20:00")
ARRIVAL = SENT + 5
CLIENT = "192.0.2.31"
QUERY = f"query[A] Video.Example.COM from {CLIENT}"
ZEEK = f"{SENT}\tCx1\t{CLIENT}\t40112\t192.0.2.1\t53"
SITE_VISITS = [
    f"<30>Mar 14 09:20:00 router dnsmasq[611]: {QUERY}",
    f"Sat Mar 14 09:20:00 2026 daemon.info dnsmasq[1]: 12 {CLIENT}/5353 {QUERY}",
    f"Mar 14 09:20:00 dnsmasq[611]: {QUERY}",
    f"Mar 14 09:20:00.000 pi dnsmasq[611]: UDP 5120 {CLIENT}/50514 {QUERY}\r\n",
    f"2026-03-14T10:20:00+01:00 pi dnsmasq[611]: 5120 {CLIENT}/50514 {QUERY}",
    json.dumps(
        {"T": "2026-03-14T10:20:00.000000001+01:00", "QH": "video.example.com", "IP": CLIENT}
    ),
    f"{SENT}   5231 {CLIENT} TCP_TUNNEL/200 7714 CONNECT video.example.com:443 - HIER_DIRECT/- -",
    f"{SENT} 12 {CLIENT} TCP_MISS/200 77 GET http://me:pw@video.example.com/a?b=c - NONE/- a/b",
    json.dumps({"ts": SENT, "id.orig_h": CLIENT, "query": "video.example.com."}),
    json.dumps({"ts": SENT, "id.orig_h": CLIENT, "host": "video.example.com:8080", "uri": "/?a"}),
    f"{ZEEK}\tudp\t36329\t0.01\tvideo.example.com\t1\tC_INTERNET",
    f"{ZEEK}\t1\tGET\tvideo.example.com\t/a?b=c\t-",
]
WEB_VISIT = (
    f'{CLIENT} - - [14/Mar/2026:10:20:00 +0100] "GET /albums?token=x HTTP/2.0" 200 5 "-" "b"'
)


def decoder(**settings):
    return VisitDecoder(config.StreamConfig(topics=("#",), kind="browsing", **settings))


def decode(payload, using=None, arrival=ARRIVAL, **settings):
    if isinstance(payload, dict | list):
        payload = json.dumps(payload)
    payload = payload.encode() if isinstance(payload, str) else payload
    return (using or decoder(**settings)).decode(Message(arrival, "log", payload))


@pytest.mark.parametrize("line", SITE_VISITS)
def test_each_log_gives_its_client_host_and_own_time(line):
    assert decode(line) == [Visit(CLIENT, SENT, "video.example.com")]


def test_a_web_servers_log_gives_the_path_without_its_query():
    assert decode(WEB_VISIT) == [Visit(CLIENT, SENT, "/albums")]


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        ("Mar 14 09:20:00 dnsmasq[611]: gravity blocked ads.example.org is 0.0.0.0", "not-a-query"),
        ("Mar 14 09:20:00 dnsmasq-dhcp[611]: DHCPACK(eth0) 192.0.2.9", "not-a-query"),
        (
            "Mar  4 09:20:00 dnsmasq[6]: query[PTR] 1.2.0.192.in-addr.arpa from ::1",
            "reverse-lookup",
        ),
        (f"{SENT} 0 {CLIENT} NONE/000 0 NONE error:transaction-end - HIER_NONE/- -", "not-a-visit"),
        (f"{ZEEK}\tudp\t36329\t-\t-\t1", "not-a-visit"),
        (f"{ZEEK}\ttcp\thttp\t0.2\t310\t400", "not-a-visit"),
        ("#separator \\x09", "not-a-visit"),
        ("21.5", "not-a-visit"),
        ({"entity": "a", "value": {"b": 1}}, "not-a-visit"),
        ({"entity": "", "value": "b"}, "empty"),
        ({"entity": "a" * 200, "value": "b"}, "oversized"),
        ("[]", "empty"),
        ('{"entity": ', "malformed"),
    ],
)
def test_what_is_no_visit_is_a_skip(payload, reason):
    assert decode(payload) == [Skip(reason)]


def test_retained_messages_are_skipped():
    message = Message(ARRIVAL, "log", SITE_VISITS[0].encode(), retain=True)
    assert decoder().decode(message) == [Skip("retained")]


@pytest.mark.parametrize("encode", [json.dumps, msgpack.packb])
def test_fields_can_be_named(encode):
    body = encode({"badge": {"id": 7}, "door": "Lab", "at": SENT * 1000})
    assert decode(body, entity="badge.id", value="door") == [Visit("7", ARRIVAL, "Lab")]
    assert decode(body, entity="badge.id", value="door", time="at") == [Visit("7", SENT, "Lab")]


def test_a_message_may_hold_many_visits_and_a_bad_one_costs_no_other():
    good = {"entity": "a", "value": "b"}
    expected = [Visit("a", ARRIVAL, "b"), Skip("not-a-visit"), Visit("a", ARRIVAL, "b")]
    assert decode([good, {}, good]) == expected
    assert decode("\n".join(map(json.dumps, [good, {}, good]))) == expected
    assert decode("\n".join(SITE_VISITS)) == decode(SITE_VISITS[0]) * len(SITE_VISITS)


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        ("HTTPS://me:p@ss@Example.com:8443/inbox?user=me#top", "example.com"),
        ("http://[2001:db8::1]:80/a", "2001:db8::1"),
        ("example.com/inbox", "example.com"),
        ("example.com:81?q=secret", "example.com"),
        ("//example.com/inbox", "example.com"),
        ("/search?q=http://example.com/a", "/search"),
        ("/usr/bin/Mail", "/usr/bin/Mail"),
        ("ready?", "ready?"),
    ],
)
def test_only_the_host_of_a_url_is_kept(value, kept):
    assert decoder().visit("a", 1.0, value) == Visit("a", 1.0, kept)


def test_a_client_is_excluded_by_any_of_its_addresses_or_its_name():
    names = {CLIENT: "guest", "2001:db8::31": "guest"}
    for excluded in ("guest", CLIENT, "2001:db8::31"):
        assert decode(SITE_VISITS[0], names=names, exclude=(excluded,)) == [Skip("excluded")]
    with_id = {"QH": "example.com", "IP": CLIENT, "CID": "phone"}
    assert decode(with_id) == [Visit("phone", ARRIVAL, "example.com")]
    assert decode(with_id, exclude=(CLIENT,)) == [Skip("excluded")]


def test_a_live_line_takes_its_year_from_its_arrival_and_its_zone_from_the_settings():
    def time(stamp, arrival, **settings):
        return decode(f"{stamp} dnsmasq[1]: {QUERY}", arrival=at(arrival), **settings)[0].time

    assert time("Dec 31 23:59:59", "2027-01-01T00:00:05") == at("2026-12-31T23:59:59")
    new_year = time("Jan  1 00:30:00", "2026-12-31T23:30:05", timezone="Europe/Berlin")
    assert new_year == at("2026-12-31T23:30:00")


def test_a_files_year_rolls_over_once_even_across_a_restart():
    memory, years = {}, []
    for day in ("Feb 29", "Dec 31", "Jan  1", "Dec 31", "Jan  1", "Feb 29", "Nov  1"):
        reader = decoder()
        reader.memory = unpack(pack(memory))
        (visit,) = decode(f"{day} 12:00:00 dnsmasq[1]: {QUERY}", reader, nan)
        memory = reader.memory if reader.changed else memory
        years.append(datetime.fromtimestamp(visit.time).year)
    assert years == [2004, 2004, 2005, 2004, 2005, 2005, 2005]


def test_a_file_without_times_counts_seconds():
    reader = decoder()
    lines = [{"entity": "a", "value": "b"}] * 2 + [{"entity": "a", "value": "b", "time": SENT}]
    assert [decode(line, reader, nan)[0].time for line in lines] == [0, 1, SENT]


def test_a_zeek_header_overrides_the_usual_columns():
    reader = decoder()
    assert decode("#fields\tquery\tid.orig_h\tts", reader) == [Skip("not-a-visit")]
    assert reader.changed
    assert decode(f"example.com\t{CLIENT}\t{SENT}", reader) == [Visit(CLIENT, SENT, "example.com")]


def test_a_format_can_be_insisted_on():
    assert decode(WEB_VISIT, format="squid") == [Skip("not-a-visit")]
    with pytest.raises(UserError, match="did you mean 'squid'"):
        decoder(format="sqid")


@given(
    st.sampled_from([*SITE_VISITS, WEB_VISIT]),
    st.integers(0, 99),
    st.integers(0, 3),
    st.binary(max_size=4) | st.text("0123456789\t\n .e", max_size=14).map(str.encode),
    st.sampled_from([ARRIVAL, nan]),
)
def test_a_damaged_line_gives_a_storable_visit_or_a_skip(line, start, cut, noise, arrival):
    payload = line.encode()[:start] + noise + line.encode()[start + cut :]
    results = decode(payload, arrival=arrival)
    assert results
    for visit in (each for each in results if not isinstance(each, Skip)):
        assert isfinite(visit.time)
        assert unpack(pack([visit.source, visit.value])) == [visit.source, visit.value]


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("nas:8080/secret", "nas"),
        ("localhost/secret", "localhost"),
        ("[2001:db8::1]:80/secret", "2001:db8::1"),
        (" https://example.com/secret", "example.com"),
        ("view-source:https://example.com/secret", "example.com"),
    ],
)
def test_an_unusual_url_loses_its_path_too(url, host):
    assert decode({"client": CLIENT, "url": url}) == [Visit(CLIENT, ARRIVAL, host)]
