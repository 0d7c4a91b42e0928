"""On battery the service leaves a large backlog of vectors for later, and says so."""

import sys

import pytest

from flex.base.home import Home
from flex.base.system import power
from flex.cli.app import run
from flex.serve.service import jobs
from flex.serve.service.background import SERVICE
from flex.vectors import battery
from tests.history.readers.transcripts import Claude
from tests.vectors.cells import build, stored_vectors
from tests.vectors.tiny_model import TinyModel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stands in for Linux's list of power supplies")
DRAINING = {"BAT0/type": "Battery", "BAT0/status": "Discharging", "AC/type": "Mains", "AC/online": "0"}
MOUSE = {"hidpp_battery_0/type": "Battery", "hidpp_battery_0/status": "Discharging", "hidpp_battery_0/scope": "Device"}


@pytest.fixture
def supply(home, monkeypatch):
    monkeypatch.setattr(power, "SUPPLIES", str(home / "supplies"))

    def write(facts):
        for name, value in facts.items():
            home.write(f"supplies/{name}", f"{value}\n")

    return write


@pytest.mark.parametrize(
    ("facts", "wanted"),
    [
        ({}, False),
        (MOUSE, False),
        (DRAINING, True),
        (DRAINING | MOUSE | {"hidpp_battery_0/online": "1"}, True),
        (DRAINING | {"AC/online": "1"}, False),
        (DRAINING | {"BAT0/status": "Charging"}, False),
    ],
)
def test_what_counts_as_being_on_battery(supply, facts, wanted):
    supply(facts)
    assert power.is_on_battery() is wanted


def test_a_large_backlog_waits_for_the_cable_and_new_messages_do_not(home, supply, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(battery, "MOST_ON_BATTERY", 2)
    monkeypatch.setattr(jobs, "LINGER_SECONDS", 0)
    monkeypatch.setenv("FLEX_ONNX_THREADS", "1")
    home.write(".flex/config.toml", f'[embed]\nmodel = "{TinyModel(tmp_path / "model").folder}"\n')
    talk = Claude().turn("cart total", "tax price").turn("login token", "session password")
    cell = build(home, talk, embed=False)

    def after_a_turn():
        assert jobs.embed(Home())
        with SERVICE.lock(Home(), wait=0):
            run(["status"])
        return len(stored_vectors(cell.path)), "paused on battery" in capfd.readouterr().out

    supply(DRAINING)
    assert after_a_turn() == (0, True)
    supply({"AC/online": "1"})
    assert after_a_turn() == (4, False)
    supply(DRAINING)
    talk.turn("cart price", "tax total").save(home)
    run(["sync", "--no-embed"])
    assert after_a_turn() == (6, False)
