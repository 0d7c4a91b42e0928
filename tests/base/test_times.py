"""Typed dates are on the user's clock, wherever they are typed. A source's impossible date is reported."""

import json
import os
import time
from datetime import UTC, datetime

import pytest

import flex as flex_api
from flex import FlexError
from flex.base import times as moments
from flex.base.home import Home
from flex.cell import modules, refresh, registry
from flex.cell.report import report
from flex.search.hybrid import dates
from flex.serve.service import client
from flex.serve.service.time_zone import Zone
from flex.sources.web import Item
from flex.web import writer
from tests.history.readers import hosts
from tests.history.readers.transcripts import Claude, Codex
from tests.serve.services import running, stored, until
from tests.web.cells import build, sync
from tests.web.services import GitHub, HackerNews, Reddit


@pytest.fixture
def zone(monkeypatch):
    def move_to(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield move_to
    os.environ.pop("TZ", None)
    time.tzset()


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def make(module, **request):
    cell = modules.create(Home(), modules.Request(module, embed=False, **request))
    refresh.refresh(Home(), cell)
    return cell


def said_at(home, *times):
    for each in times:
        session = Claude(each)
        session.clock = datetime.fromisoformat(each).replace(tzinfo=UTC)
        session.user(f"The ledger at {each}").save(home)
    return make("claude-code")


@pytest.mark.parametrize(
    ("place", "typed", "start", "hours"),
    [
        ("America/Los_Angeles", "2026-03-08", "2026-03-08T08:00", 23),
        ("America/Los_Angeles", "2026-11-01", "2026-11-01T07:00", 25),
        ("America/Los_Angeles", "2026-11-01T01", "2026-11-01T08:00", 1),
        ("America/Santiago", "2026-09-06", "2026-09-06T04:00", 23),
        ("Asia/Kolkata", " 2026-03-08 14:30 ", "2026-03-08T09:00", 1 / 60),
        ("Asia/Kolkata", "2026-03-08Z", "2026-03-08T00:00", 24),
        ("Asia/Kolkata", "2026-03-08+02:00", "2026-03-07T22:00", 24),
        ("Asia/Kolkata", "2026-03-08 14:30:05 UTC", "2026-03-08T14:30:05", 1 / 3600),
    ],
)
def test_a_typed_date_names_a_stretch_of_the_users_clock(zone, place, typed, start, hours):
    zone(place)
    assert moments.period(typed, "--since") == (utc(start), utc(start) + round(hours * 3600))


@pytest.mark.parametrize(
    "typed", ["2026-02-30", "0000-01-01", "2026-03-08T25:00", "2026-03-08T02:30", "03/08/26", "5m"]
)
def test_an_impossible_date_is_an_error_wherever_it_is_typed(home, zone, typed):
    zone("America/Los_Angeles")
    said_at(home, "2026-03-01T12:00")
    with pytest.raises(FlexError, match="is not a"):
        moments.period(typed, "--until")
    with pytest.raises(FlexError, match=r"until .* is not a"):
        flex_api.connect().query("@digest", {"until": typed})


def test_a_question_that_quotes_an_impossible_day_favours_no_period():
    assert dates.period("the crash on 2026-02-30", time.time()) is None
    assert dates.period("the crash on 30 February 2026", time.time()) is None


def test_a_digest_and_forget_mean_the_same_days(home, flex, zone):
    zone("America/Los_Angeles")
    inside = ("2026-03-02T08:10", "2026-03-09T06:50")
    said_at(home, "2026-03-02T07:50", *inside, "2026-03-09T07:10")

    parts = {part["query"]: part["results"] for part in flex.query("@digest days=7 until=2026-03-08")}
    assert [(row["day"], row["asked"][-16:]) for row in parts["work"]] == [
        ("2026-03-02", inside[0]),
        ("2026-03-08", inside[1]),
    ]
    assert (parts["period"][0]["since"], parts["period"][0]["until"]) == ("2026-03-02 00:00:00", "2026-03-08 23:59:59")
    flex("forget", "--since", "2026-03-02", "--until", "2026-03-08", "--yes")
    left = flex.query("SELECT created_at FROM messages ORDER BY 1")
    assert [row["created_at"] for row in left] == ["2026-03-02 07:50:02", "2026-03-09 07:10:02"]


def test_the_service_answers_in_each_callers_zone(home, zone):
    said_at(home, "2026-03-02T20:00")
    request = {"text": "@genealogy ledger", "cell": None, "params": None, "host": None, "cwd": None}

    with running("service", "run", env={"FLEX_NO_SERVICE": "0", "TZ": "Asia/Tokyo"}):
        for place, day in (("America/Denver", "2026-03-02"), ("Pacific/Auckland", "2026-03-03")):
            zone(place)
            until(lambda: client.ask(Home(), request, None))
            assert client.ask(Home(), request, None).rows[0]["results"][0]["file_date"] == day


def test_the_service_declines_another_zone_while_one_is_in_use(zone):
    shared = Zone()
    with shared.set_to("Asia/Tokyo"), shared.set_to("Asia/Tokyo") as same, shared.set_to(None) as other:
        assert (same, other, time.localtime(0).tm_hour) == (True, False, 9)


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_transcripts_impossible_dates_are_reported_and_lose_no_message(home, flex, kind):
    session = kind().user("first")
    odd = ["2026-02-30T10:00:00Z", "0000-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "9999-01-01T00:00:00Z", 1.7e15, "?"]
    for number, stamp in enumerate([*odd, 1_772_445_600_000]):
        session.user(f"prompt {number}").records[-1]["timestamp"] = stamp
    path = session.save(home)
    make(session.host)

    days = [row["day"] for row in flex.query("SELECT date(created_at) AS day FROM messages ORDER BY position")]
    assert days[0] == "2026-03-01" and set(days) <= {"2026-03-01", "2026-03-02"} and len(days) == 8
    said = f"impossible date in 6 records, such as in {path}"
    assert said in flex("sync").stdout
    health = flex("health", code=None).stdout
    assert said in " ".join(health.split()) and "unknown types" not in health


@pytest.mark.parametrize("kind", [each for each in hosts.EVERY if each not in (hosts.Claude, hosts.Codex)])
def test_every_host_reports_a_date_in_the_far_future(home, kind):
    host = kind(home)
    host.turn("first", "Done.")
    host.clock = int(utc("2999-01-01"))
    host.turn("second", "Done.")
    host.close()
    if kind is hosts.Cursor:
        host.file.write_text(host.file.read_text().replace("2026, 1:02", "2999, 1:02"))

    cell = make(kind.host)

    assert "impossible date" in report(Home(), cell).impossible_dates
    assert stored("SELECT count(*) FROM messages WHERE coalesce(created_at, '') < '2100'", cell.name) == 4


def test_front_matter_dates_are_read_or_reported(home, flex):
    dated = {"leap": "2026-02-30", "zero": "0000-01-01", "far": "9999-12-31", "ms": "1772445600000", "year": "2019"}
    for name, date in (dated | {"fine": "2026-03-04T23:30:00-08:00"}).items():
        home.write(f"vault/{name}.md", f"---\ndate: {date}\n---\nThe {name} heron.\n")
    make("filesystem", path=str(home / "vault"))

    created = {row["title"]: row["note_created"] for row in flex.query("SELECT * FROM notes", "vault")}
    assert [created[name] for name in dated] == [None, None, None, "2026-03-02T10:00:00Z", "2019"]
    days = {row["title"]: row["file_date"] for row in flex.query("@genealogy heron", "vault")[0]["results"]}
    assert (days["fine"], days["year"]) == ("2026-03-04", days["leap"])
    assert "impossible date in 3 files, such as in far.md" in flex("sync").stdout


@pytest.mark.parametrize("created", [1_772_445_600_000, 0, -62_135_596_800, 1e300, float("nan"), "2026-02-30"])
def test_an_item_of_any_source_is_marked_for_an_impossible_date(created):
    row = writer.prepare(Item(id="1", text="heron", created=created, updated=1_772_445_600))
    assert (row.created, row.columns[-2]) == (None, 1_772_445_600)
    assert json.loads(row.columns[-1]) == {"impossible_date": ["created"]}


@pytest.mark.parametrize("kind", [GitHub, HackerNews, Reddit])
def test_a_far_future_item_is_reported_and_hides_no_later_one(home, kind):
    with kind().fill(3) as service:
        home.write(".flex/config.toml", service.config())
        service.add(created=int(utc("2999-01-01")))
        build(service, "met")
        service.add(text="the later one")
        sync("met")
    assert stored("SELECT count(*) FROM items WHERE content LIKE '%the later one%'", "met") == 1
    assert "impossible date in 1 item" in report(Home(), registry.find_cell(Home(), "met")).impossible_dates
