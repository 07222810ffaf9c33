"""What the commands for job dates print. The guides' own examples are run with the docs."""

import json

import pytest

from support.dates import MON, NIGHT, day, play_until
from support.typing_commands import typed
from support.virtual import VirtualSite


@pytest.fixture
def site(tmp_path):
    made = VirtualSite(str(tmp_path / "rota.db"), tmp_path)
    made.define(NIGHT)
    yield made
    made.database.close()


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("skip extract --reason x", "JOB@DATE"),
        ("skip extract@2099-01-03 --reason x", "rota submit extract --date 2099-01-03"),
        ("skip extract@2099-01-05", "--reason"),
        ("delay extract@2099-01-05", "--until"),
        ("bypass load@2099-01-05 step --reason x", "It is not a chain"),
        ("waive load@2099-01-05 extrct --reason x", 'Did you mean "extract"?'),
        ("backfill extract --from 2020-02-02 --to 2020-01-01", "before it begins"),
    ],
)
def test_an_order_that_does_not_fit_is_refused_with_advice(site, line, advice):
    assert advice in typed(site, line)


def test_a_dry_run_names_what_would_follow_and_changes_nothing(site):
    assert "report 2099-01-05 be skipped" in typed(
        site, "skip load@2099-01-05 --reason x --dry-run"
    )
    assert set(day(site, "2099-01-05").values()) == {"expected"}


def test_day_and_impact_give_the_lists_that_programs_read(site):
    listed = json.loads(typed(site, "day 2099-01-05 --json"))
    assert all(each.keys() >= {"job", "date", "status", "run", "due"} for each in listed)
    found = json.loads(typed(site, "impact extract@2099-01-05 --json"))
    assert [each["job"] for each in found["jobs"]] == ["load", "report"]
    assert [each["job"] for each in found["deadlines"]] == ["report"]


def test_a_search_acts_on_all_that_match_and_lists_what_it_passes_over(site):
    play_until(site, f"{MON} 22:00", "extract")
    assert "1 run would be set OK" in typed(site, "set-ok --job extract --reason x --dry-run")
    typed(site, "set-ok --job extract --reason x")
    assert day(site, MON)["extract"] == "succeeded"
    assert "passed over" in typed(site, "cancel --job extract --status succeeded").lower()
