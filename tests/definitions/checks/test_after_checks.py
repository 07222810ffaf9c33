"""What `check` refuses and warns of in `after` and `not_before`."""

import pytest

import rota

DAILY = "schedule: every business day at 22:00, run: x"
CHAIN = (
    "c: {schedule: 0 1 * * *, steps: [{name: one, calls: [{name: p, run: x}]}, {name: two, %s}]}"
)


def check(tmp_path, *jobs):
    (tmp_path / "jobs.yaml").write_text(f"jobs: {{{', '.join(jobs)}}}")
    return rota.connect(tmp_path / "none.db").check(tmp_path / "jobs.yaml").warnings


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("after: aa", 'no job named "aa". Did you mean "a"'),
        ("after: 'a:succeeded'", "name the job, not its signal"),
        ("after: a/one", "a is not a chain"),
        ("after: c/on", 'Did you mean "one"'),
        ("after: c/one/q", 'has no call named "q"'),
        ("after: {job: a, date: yesterday}", "expected previous, or a number from -1"),
        ("after: {job: a, date: -1, dates: week}", "not both"),
        ("after: {job: a, any: [a]}", "any stands alone"),
        ("after: {job: a, if_due: true}", "nothing says on which dates b is due"),
        ("after: [a, b]", "b waits for b. For an earlier date, write date: previous"),
        ("after: [a, {job: b, dates: week}]", "wait for each other on the same date"),
        ("after: a, schedule: {count: 3}", "count needs `when`"),
        ("after: a, not_before: soon", "cannot read the time"),
        ("depends_on: a", 'Did you mean "after"'),
    ],
)
def test_what_is_refused(tmp_path, keys, words):
    with pytest.raises(rota.DefinitionError, match=words):
        check(tmp_path, f"a: {{{DAILY}}}", CHAIN % "run: x", f"b: {{{keys}, run: x}}")


def test_a_circle_counts_by_steps_and_through_called_jobs(tmp_path):
    assert check(tmp_path, CHAIN % "after: b, run: x", "b: {after: c/one, run: x}") == []
    with pytest.raises(rota.DefinitionError, match="wait for each other"):
        check(tmp_path, CHAIN % "job: d", "b: {after: c, run: x}", "d: {after: b, run: x}")
    with pytest.raises(rota.DefinitionError, match="after has no effect on a question"):
        check(tmp_path, CHAIN % "after: b, ask: sure", "b: {run: x}")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("schedule: 0 23 * * *, after: a", "but a is not. On such a date it is skipped"),
        ("schedule: 0 23 * * sun, after: a", "nor on any other of its dates"),
        ("after: [a, sunday]", "never due on one and the same date"),
        ("schedule: {trigger: 'a:succeeded && sunday:done'}", "never due on one and the same date"),
        ("after: part", "only chains run part"),
        ("schedule: {trigger: 'part:succeeded'}", "only chains run part"),
        ("after: a, not_before: '21:00'", "it would wait 23h"),
        ("schedule: 0 23 * * *, after: {job: a, if_due: true}", None),
        ("schedule: 0 23 * * mon, after: a, not_before: '03:00'", None),
    ],
)
def test_what_is_warned_of(tmp_path, keys, words):
    others = f"a: {{{DAILY}}}", "sunday: {schedule: 0 9 * * sun, run: x}", "part: {run: x}"
    found = check(tmp_path, *others, CHAIN % "job: part", f"b: {{{keys}, run: x}}")
    assert [words in each for each in found] == [True] * bool(words)


def test_a_job_whose_schedule_is_in_another_file_does_not_follow(site):
    site.define("jobs: {a: {run: x}, b: {run: x}}")
    site.define("schedules: {nightly: {job: b, when: 0 22 * * *}}", "other.yaml")
    site.define("jobs: {a: {run: x}, b: {after: a, run: x}}")
    site.end(site.start("a"))
    assert ([each.name for each in site.client.schedules()], site.runs("b")) == (["nightly"], [])
