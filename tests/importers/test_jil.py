from pathlib import Path

import pytest

from rota.errors import DefinitionError

CLOSE = (Path(__file__).parent / "samples/close.jil").read_bytes()
DAILY = "date_conditions: y  days_of_week: all  start_times: 10:00"


def test_a_batch_comes_in_whole(jil):
    found = jil(CLOSE)
    assert found.paused == []
    assert [note.line for note in found.notes] == [0]
    assert found.jobs["CLOSE"]["description"] == "Tagesabschluss für Zürich: all of it"
    assert found.jobs["BANK_FILE"]["wait_for"] == [
        {"file": "/srv/in/bank.csv", "stable": "30s", "timeout": "2h"}
    ]
    assert found.jobs["POST_CASH"] == {
        "run": "/srv/bin/post cash /srv/in/*.csv",
        "shell": "sh",
        "env": {"AUTO_JOB_NAME": "POST_CASH"},
        "user": "batch",
        "queue": "ledger1",
        "dedicated": True,
        "retries": 2,
        "exit_codes": {"ok": ["0-4"]},
    }
    assert found.jobs["POST_FEES"]["timeout"] == "1h30m"
    assert found.jobs["REPORT"]["after"] == ["CLOSE"]


@pytest.mark.parametrize(
    "saved",
    [
        CLOSE.replace(b"\n", b"  \r\n\t"),
        b"\xef\xbb\xbf" + CLOSE + b"exit",
        CLOSE.replace(b"insert_job: ", b"INSERT_JOB :").replace(b"BOX", b"b"),
        CLOSE.replace(b"21:30", b"21\\:30").replace(b"we,", b"we,\n"),
        CLOSE.replace(b"\nbox_name", b" box_name").replace(b"all of", b"all\nof"),
        CLOSE.replace(b"n_retrys: 2", b"n_retrys: 2 /* insert_job: no\ncommand: no */"),
    ],
)
def test_it_reads_the_same_however_it_was_typed(jil, saved):
    assert jil(saved).document == jil(CLOSE).document


@pytest.mark.parametrize(
    ("written", "run"),
    [
        ('"echo a: b"', "echo a: b"),
        ('"/my bin/a" "b c"', '"/my bin/a" "b c"'),
        ('echo "machine: x" time: y # z', 'echo "machine: x" time: y # z'),
        ("ls /*/a/*/", "ls /*/a/*/"),
        ("ls /tmp/* /* all of it */", "ls /tmp/*"),
        ("echo $$ > pid", "echo $$ > pid"),
    ],
)
def test_a_command_stays_as_it_was(jil, written, run):
    found = jil(f"insert_job: a\ncommand: {written}")
    assert (found.jobs["a"]["run"], found.notes) == (run, [])


@pytest.mark.parametrize(
    ("attributes", "when"),
    [
        ('days_of_week: su,mo,sa  start_times: "6:05, 18:05"', "5 6,18 * * sun,mon,sat"),
        (
            'days_of_week: fr-mo start_times: "6:05,7:10"',
            [f"{t} * * sun,mon,fri-sat" for t in ("5 6", "10 7")],
        ),
        ("days_of_week: all  start_mins: 00,30", "0,30 * * * *"),
        ('days_of_week: all  start_mins: 0  run_window: "22:00-02:00"', "0 0-2,22-23 * * *"),
        ('days_of_week: all  start_times: "7:00"  run_window: "08:30-09:00"', "30 8 * * *"),
    ],
)
def test_times_and_days(jil, attributes, when):
    found = jil(f"insert_job: a  command: x  date_conditions: 1  {attributes}")
    assert found.jobs["a"]["schedule"] == {"when": when}


@pytest.mark.parametrize(
    ("attributes", "ok"),
    [
        ("success_codes: 1,3,20-30  max_exit_success: 9", [1, 3, "20-30"]),
        ("fail_codes: 2-9999  success_codes: 5", ["0-1"]),
    ],
)
def test_exit_codes(jil, attributes, ok):
    assert jil(f"insert_job: a  command: x  {attributes}").jobs["a"]["exit_codes"] == {"ok": ok}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("condition: s(absent)", "plain signal absent.succeeded"),
        ("condition: s(b^PRD)", "plain signal b-PRD.succeeded"),
        ('condition: v(GO) = "yes"', "plain signal GO.is-yes"),
        ("condition: e(b) > 2", "plain signal b.above-2"),
        ("condition: s(b)", "only a person starts b"),
        ("condition: s(late, soon)", "no look-back"),
        ("condition: t(late)", "by a timeout alike"),
        ("condition: n(b)", "b waits too"),
        ("condition: s(b) s(b)", "rota signal a.condition"),
        ("command: sendevent -E STARTJOB -J b", "sendevent"),
        ("conditon: s(b)", 'Did you mean "condition"'),
        ("exclude_calendar: absent", "not in the file"),
        ("owner: ann  conditon: s(b)", "`conditon: s(b)` is not translated"),
        ("owner: ann # for now", "more than a user"),
        ("timezone: Mars", "no time zone"),
        ('start_times: "11:00"', "duplicate on line 1"),
        ("term_run_time: soon", "no number"),
        ("status: ON_ICE", "would run"),
        ("box_name: absent", "no box absent"),
        ("job_type: SQL", "std_err_file"),
        ("std_out_file: /log/$$DAY", "global variable DAY"),
        (r'profile: "C:\batch\env"', "Windows"),
        ("resources: (db, QUANTITY=2, FREE=A)", "no renewable resource db"),
        ("n_retrys: 1 /**/ stray words", "stray words"),
        ("insert_job: a  command: other", "duplicate of line 1"),
        ("override_job: a  command: other", "command: other"),
    ],
)
def test_what_is_not_faithful_is_reported_and_paused(jil, line, words):
    found = jil(
        f"insert_job: a  command: x  {DAILY}\n{line}{'  std_err_file: e' * ('SQL' in line)}\n"
        f"insert_job: b  command: x\ninsert_job: late  command: x  {DAILY.replace('10', '23')}"
    )
    assert words in found.said(2) and words in found.yaml
    assert found.paused == ["a"]


def test_times_count_only_with_date_conditions(jil):
    found = jil(
        """
        insert_job: a  command: x  start_times: 10:00
        insert_job: b  command: x  start_times: 10:00  condition: s(a)
        """
    )
    assert found.paused == ["a"]
    assert (found.jobs["b"]["after"], "schedule" in found.jobs["b"]) == (["a"], False)
    assert "date_conditions" in found.said(2)


def test_later_statements_change_and_delete_jobs(jil):
    found = jil(
        """
        insert_job: a  command: old  n_retrys: 1
        insert_job: box  job_type: b
        insert_job: inner  box_name: box  command: x
        update_job: a  command: new  n_retrys:
        delete_box: box
        update_job: absent  command: x
        """
    )
    assert list(found.jobs) == ["a"]
    assert (found.jobs["a"]["run"], "retries" in found.jobs["a"]) == ("new", False)
    assert "inner" in found.said(5) and "absent" in found.said(6)


def test_a_mended_name_takes_no_other_jobs_place(jil):
    found = jil("insert_job: a@b command: 1\ninsert_job: a-b command: 2 condition: s(a@b)")
    assert found.jobs["a-b"]["schedule"] == {"trigger": "a-b-2:succeeded"}
    assert "a-b-2" in found.said(1)


@pytest.mark.parametrize(
    ("attributes", "wait"),
    [
        ("job_type: fw  watch_file_min_size: 9", {"file": "f", "stable": "1m", "min_size": 9}),
        ("job_type: ft", {"file": "f", "stable": "0s"}),
        (
            "job_type: ft watch_file_type: GENERATE watch_no_change: 2",
            {"file": "f", "stable": "2m"},
        ),
        ("job_type: ft  watch_file_type: DELETE", {"signal": "w.file"}),
    ],
)
def test_watchers(jil, attributes, wait):
    assert jil(f"insert_job: w  watch_file: f  {attributes}").jobs["w"]["wait_for"] == [wait]


def test_a_comment_that_would_swallow_the_file_is_refused(jil):
    with pytest.raises(DefinitionError, match="old:2: this comment is never closed"):
        jil("insert_job: a  command: x\n/* oops\ninsert_job: b  command: x")


@pytest.mark.parametrize(
    ("starts", "by", "deadline"),
    [
        ("22:00", "23:30", "23:30"),
        ("22:00", "30:00", "06:00"),
        ("22:00", "+150", "00:30"),
        ("22:00", "47:00", None),
        ("22:00", "06:00", None),
        ("10:00, 22:00", "+30", None),
    ],
)
def test_a_time_to_be_complete_by_is_a_deadline_where_one_says_the_same(jil, starts, by, deadline):
    found = jil(f"""
        insert_job: A  command: x  date_conditions: y  days_of_week: all  alarm_if_fail: 1
        start_times: "{starts}"
        must_complete_times: "{by}"
    """)
    assert (found.jobs["A"].get("deadline"), found.paused) == (deadline, [])
    assert bool(found.said(3)) == (deadline is None)


def test_alarms_and_mail_become_alerts(jil):
    found = jil(f"""
        insert_job: A  command: x  {DAILY}  must_start_times: "+20"  max_run_alarm: 90
        send_notification: F
        notification_emailaddress: ops@example.com
        notification_emailaddress: desk@example.com
    """)
    job, events = found.jobs["A"], ["failed", "unknown", "late", "overrun"]
    assert (job["start_by"], job["warn_after"], found.notes) == ("10:20", "1h30m", [])
    assert job["notify"] == [
        {"on": events, "to": {"env": f"NOTIFY_{name}_EXAMPLE_COM"}} for name in ("OPS", "DESK")
    ]


def test_calendars_may_come_in_a_file_of_their_own(jil):
    jobs, _, calendar = CLOSE.partition(b"calendar: shut\n01")
    assert jil(jobs, b"calendar: shut\n01" + calendar).document == jil(CLOSE).document
    with pytest.raises(DefinitionError, match="old1:2: this comment"):
        jil(jobs, "calendar: shut\n/*")
