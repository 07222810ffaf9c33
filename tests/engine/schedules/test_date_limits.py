"""Every door refuses a start outside the years 1900 to 2999, in the same words."""

import datetime as dt

import pytest

import rota
from rota.model.attempts import Request

LIMIT = "outside the years 1900 to 2999"
FAR = ["9999-12-31", "0001-01-01", "3000-01-01", "1899-12-31"]
JOBS = (
    "jobs: {post: {run: x, timezone: America/New_York, params: {day: {type: date, default: null}}}}"
)


@pytest.fixture(autouse=True)
def _defined(site):
    site.define(JOBS)


@pytest.mark.parametrize("day", FAR)
def test_the_client_refuses_a_far_date_and_stores_nothing(site, day):
    client = site.client
    client.add_schedule("post", name="daily", when="0 9 * * *")
    doors = [
        lambda: client.submit("post", date=day),
        lambda: client.submit("post", date=dt.date.fromisoformat(day)),
        lambda: client.submit("post", at=f"{day} 23:59"),
        lambda: client.submit("post", at=dt.datetime.fromisoformat(day)),
        lambda: client.submit_many("post", [{}], date=day),
        lambda: client.signal("fx", day),
        lambda: client.add_schedule("post", when=f"at {day} 12:00"),
        lambda: client.add_schedule("post", when="FREQ=DAILY", start=day),
        lambda: client.change_schedule("daily", start=day),
        lambda: client.add_blackout("b", **{"from": day}, lasts="1h"),
        lambda: client.add_blackout("b", starts=f"at {day} 12:00", lasts="1h"),
        lambda: client.plan(day, day),
        lambda: rota.next_times("every 1h", since=day),
    ]
    for door in doors:
        with pytest.raises(rota.InvalidError, match=LIMIT):
            door()
    assert (site.runs(), client.blackouts(), len(client.schedules())) == ([], [], 1)


@pytest.mark.parametrize("day", FAR)
def test_a_file_is_refused_at_the_line_of_its_far_date(site, day):
    text = f"""\
        schedules:
          once: {{job: post, when: "at {day} 12:00"}}
          daily:
            job: post
            when: FREQ=DAILY;COUNT=3
            start: {day}
        """
    with pytest.raises(rota.DefinitionError) as refused:
        site.define(text, "far.yaml")
    assert [(each.line, LIMIT in each.text) for each in refused.value.problems] == [
        (2, True),
        (6, True),
    ]


def test_a_jobs_own_far_signal_is_refused_with_all_of_its_unit_of_work(site):
    run = site.start("post")
    work = [{}, {"seen": "1"}, [["post", {}, False, None]], [["fx", "9999-12-31"]]]
    site.runner.reports.append(Request(run, 1, 1, "commit", work))
    site.settle()
    assert LIMIT in str(site.runner.replies[-1])
    assert ([each.id for each in site.runs()], site.client.variables()) == ([run], {})


def test_the_first_and_last_years_work_and_a_parameter_holds_any_date(site):
    for day in ("1900-01-01", "2999-12-31"):
        site.end(run := site.start("post", {"day": "9999-12-31"}, date=day))
        assert (site.state(run), site.get(run).unreadable) == ("succeeded", None)


def test_a_stored_far_date_stops_no_apply_and_no_edit_of_another_key(site):
    text = "schedules: {daily: {job: post, when: every 1d, start: 1950-01-01}}"
    site.define(text, "old.yaml")
    with site.database.write() as tx:
        tx.execute("UPDATE definitions SET spec = replace(spec, '1950', '1850')")
    assert site.define(text.replace("1950", "1850"), "old.yaml").retired == []
    assert site.client.change_schedule("daily", description="Old").description == "Old"
