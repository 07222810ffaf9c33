from datetime import date

import pytest

import rota
from rota.model.attempts import LogChunk
from rota.model.limits import LOG_HEAD, LOG_TAIL


def test_a_run_is_marked_started_before_its_body_begins(site):
    site.define("jobs: {a: {run: x}}")
    run, seen = site.client.submit("a"), []
    site.runner.start = lambda batches: seen.append(site.state(run))
    site.settle()
    assert seen == ["running"]


def test_events_tell_a_runs_life(site):
    site.define("jobs: {a: {run: x, retries: 1, retry_delay: 1m}}")
    run = site.start("a")
    site.end(run, 1)
    site.jump(60)
    site.end(run)
    assert [event.type.removeprefix("run.") for event in site.client.history(run)] == [
        *("created", "started", "retrying", "scheduled", "queued", "started", "finished")
    ]


def test_higher_priority_goes_first_across_queues(site):
    site.define("jobs: {a: {run: x}, b: {run: x, priority: 5, queue: other}}")
    for job in "aab":
        site.client.submit(job)
    site.add_node(slots=1)
    assert [run.id for run in site.drive()] == [3, 1, 2]


def test_a_node_takes_only_its_queues_and_folders(site):
    site.define("jobs: {a: {run: x}, b: {run: x, queue: other}}")
    site.add_node(queues=["other"])
    site.add_node(has_folder=lambda _: False)
    assert [site.state(site.start(job)) for job in "ab"] == ["queued", "running"]


def test_retries_back_off_and_keep_the_date_and_key(site):
    site.define("jobs: {a: {run: x, retries: 2, retry_delay: 10h, backoff: 2}}")
    run = site.start("a")
    for hours in (10, 20):
        site.end(run, 1)
        site.jump(hours * 3600 - 1)
        assert site.state(run) == "scheduled"
        site.jump(1)
    site.end(run, 3)
    ended = site.get(run)
    assert (ended.status, ended.attempt, ended.return_code) == ("failed", 3, 3)
    assert len({(attempt.key, attempt.date) for attempt in site.runner.begun}) == 1


@pytest.mark.parametrize(
    "code, status, warning", [(2, "succeeded", False), (4, "succeeded", True), (5, "failed", False)]
)
def test_exit_codes(site, code, status, warning):
    site.define("jobs: {a: {run: x, exit_codes: {ok: [0, 1-3], warning: 4}}}")
    site.end(run := site.start("a"), code)
    assert (site.get(run).status, site.get(run).warning) == (status, warning)


def test_a_timeout_is_retried_and_then_killed(site):
    site.define("jobs: {a: {run: x, timeout: 1m, retries: 1}}")
    run = site.start("a")
    site.drive(lambda _: {"ending": "timeout"})
    assert (site.state(run), site.get(run).attempt) == ("killed/timeout", 2)


def test_a_wrong_output_fails_the_run_without_a_retry(site):
    site.define("jobs: {a: {run: x, outputs: {n: int}, retries: 3}}")
    site.end(run := site.start("a"), outputs={"n": "many"})
    assert site.state(run) == "failed" and "output n" in site.get(run).message


def test_the_business_date_is_the_local_one(site):
    site.define("jobs: {a: {run: x, timezone: Pacific/Honolulu}}")
    run = site.client.submit("a")
    assert (run.date, run.due.isoformat()) == (date(2027, 1, 3), "2027-01-03T22:00:00-10:00")
    assert site.get("a@2027-01-03").id == run.id


def test_a_submission_can_be_for_later(site):
    site.define("jobs: {a: {run: x}}")
    run = site.start("a", at="2027-01-05 09:00")
    assert (site.state(run), site.get(run).date) == ("scheduled", date(2027, 1, 5))
    site.jump_to("2027-01-05 09:00")
    assert site.state(run) == "running"


def test_a_key_makes_a_submission_idempotent(site):
    site.define("jobs: {a: {run: x, params: {n: int}}}")
    assert site.start("a", {"n": 1}, key="k") == site.start("a", {"n": "1"}, key="k")
    with pytest.raises(ValueError, match="other parameters"):
        site.start("a", {"n": 2}, key="k")


def test_one_bad_submission_of_many_makes_none(site):
    site.define("jobs: {a: {run: x, params: {n: int}}}")
    with pytest.raises(ValueError, match="submission 2"):
        site.client.submit_many("a", [{"n": 1}, {"n": "x"}])
    assert site.client.count() == 0


def test_hold_release_and_cancel_before_the_start(site):
    site.define("jobs: {a: {run: x}}")
    one, two = site.client.submit_many("a", [{}, {}])
    site.client.hold(one, "wait for the fix")
    site.client.cancel(two)
    site.settle()
    assert (site.state(one), site.state(two)) == ("held", "canceled")
    asked = site.client.history(one)[1]
    assert (asked.type, asked.actor, asked.note) == ("run.hold", "ann", "wait for the fix")
    site.client.release(one)
    site.settle()
    for refused in (site.client.hold, site.client.release, site.client.remove):
        with pytest.raises(rota.StateError):
            refused(one)


@pytest.mark.parametrize(
    "verb, ending, code, expected",
    [
        ("cancel", "canceled", None, "canceled"),
        ("cancel", "exited", 1, "canceled"),
        ("cancel", "exited", 0, "succeeded"),
        ("kill", "killed", None, "killed/operator"),
    ],
)
def test_a_stopped_run_ends_as_its_body_did_and_is_not_retried(site, verb, ending, code, expected):
    site.define("jobs: {a: {run: x, retries: 3}}")
    run = site.start("a")
    getattr(site.client, verb)(run)
    site.pass_time(2)
    assert site.runner.stops == [(run, verb == "kill")]
    site.end(run, code, ending)
    assert site.state(run) == expected


def test_remove_passes_over_the_unfinished_and_ids_are_not_reused(site):
    site.define("jobs: {a: {run: x}}")
    one, two = site.start("a"), site.start("a")
    site.runner.reports.append(LogChunk(two, 1, 0, "out", b"x"))
    site.end(two)
    assert site.client.remove(one, two) == [two]
    with pytest.raises(LookupError):
        site.get(two)
    with site.database.read() as tx:
        assert tx.value("SELECT count(*) FROM logs") == 0
    assert site.start("a") == 3


def test_runs_are_paged_newest_first(site):
    site.define("jobs: {a: {run: x}}")
    site.client.submit_many("a", [{}] * 2100)
    site.client.cancel(1500)
    assert [run.id for run in site.client.runs(job="a")] == list(range(2100, 0, -1))
    assert [site.client.count(status=each) for each in ("queued", "canceled,queued")] == [
        2099,
        2100,
    ]


def test_a_log_keeps_its_head_and_tail(site):
    site.define("jobs: {a: {run: x}}")
    run, size = site.start("a"), 2**20
    for number in range(14):
        site.runner.reports.append(
            LogChunk(run, 1, number * size, "out", b"%07d\n" % number * 2**17)
        )
        site.settle()
    offsets = [piece.offset for piece in site.client.logs(run)]
    assert offsets == [*range(0, LOG_HEAD, size), *range(14 * size - LOG_TAIL, 14 * size, size)]
    assert b"".join(piece.data for piece in site.client.logs(run, tail=2)) == b"0000013\n" * 2


def test_only_short_resilient_functions_are_claimed_ahead(site):
    site.define("jobs: {quick: {call: 'm:f', on_crash: retry}, careful: {call: 'm:f'}}")
    site.add_node(slots=2)
    for job, most in (("quick", 20), ("careful", 2)):
        site.end(site.start(job), seconds=0.0001)
        site.client.submit_many(job, [{}] * 20)
        site.settle()
        assert len(site.runner.attempts) == most
        site.drive()
