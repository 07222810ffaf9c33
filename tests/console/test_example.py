"""The site behind `make console` ends in the same bad night, whenever it is built."""

import runpy
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from rota.client import Client
from rota.operations.session import Session
from rota.store.database import Database

HISTORY = Path(__file__).parents[2] / "examples/bank/history.py"
MOMENTS = {
    "noon on the Sunday when London's clocks change": "2027-03-28T12:00:00+00:00",
    "the last second of an hour on Christmas Day": "2026-12-25T17:59:59+00:00",
}


@pytest.mark.parametrize("moment", MOMENTS.values(), ids=MOMENTS)
def test_the_example_ends_in_its_bad_night(tmp_path, moment):
    path, now = tmp_path / "bank.db", datetime.fromisoformat(moment)
    runpy.run_path(str(HISTORY))["main"](path, days=2, end=now.timestamp())
    with closing(Client(Session(Database(path, now.timestamp)))) as client:
        status = client.status()
        tonight = status.questions[0].date
        day = {each.job: each for each in client.day(tonight)}
        behind_extract = client.impact(f"marketing-extract@{tonight}").jobs
        (report,) = client.artifacts(f"trial-balance@{tonight - timedelta(days=1)}")
        releases = client.releases("payments")

    assert 0.4 < sum(each.status == "succeeded" for each in day.values()) / len(day) < 0.6
    assert {run.job for run in status.trouble} == {
        "price-credit",
        "nostro-jpy",
        "marketing-extract",
    }
    assert behind_extract == []
    assert {job: each.reason for job, each in day.items() if each.status == "waiting"} == {
        "daily-close": "question",
        "liquidity-positions": "signal",
        "card-file-amex": "file",
        "interest-accrual": "lock",
    }
    assert day["customer-statements"].status == "queued"
    assert day["unpaid-letters"].status == "held"
    assert "For the night shift" in day["unpaid-letters"].notes[0].text
    assert [request.job for request in status.approvals] == ["manual-payment"]

    assert {each.job: each.state for each in status.deadlines} == {
        "market-risk-report": "at_risk",
        "card-settlement": "on_time",
        "management-pack": "on_time",
        "liquidity-return": "on_time",
    }
    urgent = status.deadlines[0]
    assert "price-credit" in urgent.cause
    assert timedelta(minutes=15) < urgent.act_by - now < timedelta(minutes=105)

    assert report.name.startswith("trial-balance-")
    assert [each.label for each in releases] == ["v1.1", "v1.0"]
