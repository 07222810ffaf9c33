"""What the day, the map and a job's page say of a night."""

import re
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rota.operations.dates import boards
from rota.web.console import map_folding, map_layout

from support import night
from support.console import signed_in
from support.dates import MON, TUE, play
from support.virtual import instant


@pytest.fixture
def site(api):
    night.define(api.site)
    return api.site


def ids(page, kind):
    found = (attrs.get("id", "") for _, attrs in page.elements)
    return [each.removeprefix(f"{kind}-") for each in found if each.startswith(f"{kind}-")]


def boxes(page):
    """The classes of each box of a map."""
    found = (attrs for _, attrs in page.elements if attrs.get("id", "").startswith("box-"))
    return {each["id"][4:]: set(each["class"].split()) for each in found}


def test_a_day_that_has_not_begun_is_forecast_along_its_critical_path(each_api):
    night.define(each_api.site)
    board = boards.board(each_api.session, MON)
    assert board.jobs["books"].forecast == (instant(f"{TUE} 00:10"), instant(f"{TUE} 01:10"))
    assert board.jobs["books"].deadline == instant(f"{TUE} 06:00")
    assert board.jobs["exposure"].spare == 170 * 60
    assert board.critical == ["prices", "exposure"]
    assert board.threatening == set()


def test_a_failure_marks_the_way_to_the_deadlines_below_it(each_api):
    night.define(each_api.site)
    night.go_wrong(each_api.site)
    board = boards.board(each_api.session, MON)
    assert board.jobs["rates"].actual == (instant(f"{MON} 22:00"), instant(f"{MON} 22:10"))
    assert [name for name, row in board.jobs.items() if row.is_threatened] == ["books", "exposure"]
    assert board.jobs["books"].if_repaired.end == instant(f"{TUE} 01:20")
    assert board.threatening == {("extract", "load"), ("load", "books"), ("prices", "exposure")}


def test_a_deadline_keeps_its_result_once_the_night_is_over(api, site):
    failed = night.go_wrong(site)
    site.client.rerun(failed["extract"])
    play(site)
    site.jump_to(f"{TUE} 07:00")
    site.client.rerun(failed["prices"])
    play(site)
    jobs = boards.board(api.session, MON).jobs
    assert [jobs[name].deadline_state for name in ("books", "exposure")] == ["on_time", "missed"]


def test_after_midnight_the_day_is_the_night_that_is_still_open(site, operator):
    night.go_wrong(site)
    site.jump_to(f"{TUE} 01:00")
    assert "Monday 4 January" in signed_in(operator.api, "operator").page("/day").text
    site.jump_to(f"{TUE} 07:00")
    assert "Tuesday 5 January" in signed_in(operator.api, "operator").page("/day").text


def test_the_day_is_grouped_and_narrowed(site, operator):
    night.go_wrong(site)
    operator = signed_in(operator.api, "operator")
    assert ids(operator.page("/day"), "group") == ["finance", "risk", ""]
    assert len(ids(operator.page("/day", by="folder"), "group")) == 4
    searches = {
        "team=risk": {"prices", "exposure"},
        "tag=FEED": {"extract", "rates"},
        "q=OO": {"books"},
        "status=failed,succeeded&team=finance": {"tidy", "extract", "rates"},
        "critical=1&view=timeline": {"prices", "exposure"},
        f"date={TUE}&status=failed": set(),
    }
    assert {key: set(ids(operator.page(f"/day?{key}"), "job")) for key in searches} == searches


def test_a_team_has_its_neighbour_on_the_map_and_not_in_its_day(api, site):
    night.go_wrong(site)
    risk = signed_in(api, "desk", "operator", team="risk")
    assert set(ids(risk.page("/day"), "job")) == {"prices", "exposure"}
    drawn = boxes(risk.page("/map"))
    assert (set(drawn), "foreign" in drawn["rates"]) == ({"prices", "exposure", "rates"}, True)
    assert risk.page(f"/day/{MON}/rates").buttons == set()
    assert risk.get(f"/day/{MON}/load").status_code == risk.get("/map?job=load").status_code == 404


def test_the_map_of_a_job_has_what_is_above_and_below_it(api, site):
    night.go_wrong(site)
    drawn = boxes(signed_in(api, "viewer").page("/map", job="load"))
    assert set(drawn) == {"extract", "rates", "load", "books", "mail"}
    assert {name for name in drawn if "marked" in drawn[name]} == {"extract", "load", "books"}
    assert ("is-failed" in drawn["extract"], "is-succeeded" in drawn["rates"]) == (True, True)


def test_a_large_estate_is_folded_and_every_job_can_be_reached(api, operator):
    jobs = "".join(
        f"  j{n}: {{run: x, team: t{n % 3}, after: [{f'j{n - 30}' if n >= 30 else 'payroll'}]}}\n"
        for n in range(270)
    )
    api.site.define(f"jobs:\n{jobs}", "many.yaml")
    ahead, reached = ["/map"], set()
    while ahead:
        page = operator.page(ahead.pop())
        drawn = boxes(page)
        assert len(drawn) <= map_folding.MAX_BOXES
        reached |= {name for name in drawn if "group" not in drawn[name]}
        opened = page.text.count("✕")
        groups = [e for _, e in page.elements if "group" in e.get("class", "").split()]
        ahead += [e["href"] for e in groups if e["id"].count(">") > opened]
    assert len(reached) == 271
    assert "found" in boxes(operator.page("/map", q="j217"))["j217"]

    day = operator.page("/day")
    wholes = [each for each in day.links if "group=" in each]
    assert ids(day, "job") == []
    assert sum(len(ids(operator.page(each), "job")) for each in wholes) == 271


def test_a_jobs_page_has_its_neighbours_runbook_notes_and_dates(api, site):
    site.client.rerun(night.go_wrong(site)["extract"])
    play(site, "load")
    site.client.note(f"load@{MON}", "the ledger was locked")
    page = signed_in(api, "viewer").page("/jobs/load")
    words = " ".join(page.text.split())
    assert re.search(r"Needs ?extract ?rates Needed by ?books", words)
    assert "https://example.org/load" in page.links and "the ledger was locked" in words
    titles = {attrs.get("href"): attrs["title"] for _, attrs in page.elements if "title" in attrs}
    assert titles[f"/day/{MON}/load"] == f"{MON}: failed"


def test_tonight_has_the_failure_with_the_least_time_first(api, site):
    failed = night.go_wrong(site)
    page = signed_in(api, "operator").page("/")
    assert ids(page, "trouble") == [str(failed[job]) for job in ("prices", "extract", "tidy")]
    words = " ".join(page.text.partition("Failures")[2].partition("Waiting")[0].split())
    assert "Act by Tue 5 Jan 00:50, in 2h40m, for the deadline of exposure" in words
    assert "Blocks 3: load, books, mail" in words


@given(st.lists(st.tuples(st.integers(0, 14), st.integers(0, 14)), max_size=30))
@settings(max_examples=60)
def test_no_two_boxes_overlap_and_a_flow_runs_from_left_to_right(links):
    made = {str(n): map_folding.Box(str(n), "", [str(n)], None) for n in range(15)}
    for one, other in links:
        if one != other:
            made[str(other)].needs[str(one)] = map_folding.Edge()
    drawing = map_layout.lay_out(list(made.values()), dict.fromkeys(made, 0))
    (width, height), left = map_layout.SIZE, {box.key: x for box, x, _ in drawing.boxes}
    for (_, x, y), (_, other_x, other_y) in combinations(drawing.boxes, 2):
        assert abs(x - other_x) >= width or abs(y - other_y) >= height
    assert all(
        x + width <= drawing.width and y + height <= drawing.height for _, x, y in drawing.boxes
    )
    with suppress(CycleError):
        TopologicalSorter({key: box.needs for key, box in made.items()}).prepare()
        assert all(left[above] < left[key] for key, box in made.items() for above in box.needs)


def test_no_deadline_is_missed_on_a_date_before_its_job_was_there(api, site):
    rows = boards.board(api.session, "2027-01-02").jobs.values()
    assert "books" in [row.name for row in rows] and not any(row.deadline for row in rows)


def test_a_job_with_several_firings_is_forecast_from_the_next_to_the_last(api, site):
    for hour in (9, 12):
        site.client.add_schedule("tidy", name=f"at-{hour}", when=f"0 {hour} * * *")
    site.jump_to(f"{MON} 09:00")
    site.jump(600)
    play(site)
    row = boards.board(api.session, MON).jobs["tidy"]
    assert row.forecast == (instant(f"{MON} 12:00"), instant(f"{MON} 21:10"))


def test_a_job_that_nothing_fires_is_not_said_to_be_expected(site, operator):
    assert "not due" in operator.page(f"/day/{MON}/report").text
