"""Folders, boxes and triggers, as an import leaves them, held against a history."""

import pytest

import rota

from support.against import FULL, MONDAY, comparer, listed

FOLDER = """
    A: {schedule: '0 22 * * *', run: x}
    SM.start: {schedule: '0 7 * * *', after: A, run: 'true'}
    X: {schedule: '0 7 * * *', after: SM.start, run: x}
    SM.end-2: {schedule: '0 7 * * *', after: [SM.start, {job: X, if_due: true}], run: 'true'}
    Z: {schedule: '0 7 * * *', after: SM.end-2, run: x}
"""
CONFIRMED = FOLDER.replace(
    "A, run: 'true'", "A, steps: [{name: confirm, ask: Go}, {name: run, run: 'true'}]"
)
BOX = """
    A: {run: x}
    X: {run: x}
    Z: {run: x}
    EOD:
      schedule: '0 22 * * *'
      steps:
        - name: jobs
          calls:
            - {name: A, job: A}
"""
OPENED = f"""{BOX}
            - {{name: SM.start, job: SM.start, needs: A}}
            - {{name: X, job: X, needs: SM.start}}
            - {{name: SM.end, job: SM.end, needs: [SM.start, X]}}
            - {{name: Z, job: Z, needs: SM.end}}
    SM.start: {{run: 'true'}}
    SM.end: {{run: 'true'}}
"""
NESTED = f"""{BOX}
            - {{name: SM, job: SM, needs: A}}
            - {{name: Z, job: Z, needs: SM}}
    SM: {{steps: [{{name: jobs, calls: [{{name: IN, job: IN}}]}}]}}
    IN: {{steps: [{{name: jobs, calls: [{{name: X, job: X}}]}}]}}
"""
A, X, Z = "A,@06 22:00,@06 22:10,ok", "X,@06 22:10,@06 22:20,ok", "Z,@06 22:20,@06 22:30,ok"
SM = "SM,@06 22:10,@06 22:20,ok"
each_shape = pytest.mark.parametrize(
    "jobs", [FOLDER, CONFIRMED, OPENED, NESTED], ids=["folder", "confirmed", "opened", "nested"]
)


@pytest.fixture
def against(tmp_path):
    compare = comparer(tmp_path)
    return lambda *given, header=FULL, **more: compare(*given, header=header, days=MONDAY, **more)


def waits(found):
    return [(each.kind, each.job, each.reason.split(",")[0]) for each in found.differences]


@each_shape
def test_a_folder_agrees_with_or_without_its_own_row(against, jobs):
    without, with_row = against(jobs, A, X, Z), against(jobs, A, X, Z, SM)
    assert (listed(without), without.agreed, listed(with_row)) == ([], 3, [])
    assert not any("take a minute" in each for each in without.assumptions)
    assert any("not compared: 1, of SM" in each for each in with_row.notes) == (jobs != NESTED)


@each_shape
def test_order_is_followed_into_a_folder_and_out_of_it(against, jobs):
    found = against(jobs, A, "X,@06 22:01,@06 22:20,ok", Z)
    assert waits(found) == [("out_of_order", "X", "it waits for A")]
    found = against(jobs, A, X, "Z,@06 22:15,@06 22:30,ok")
    assert waits(found) == [("out_of_order", "Z", "it waits for X")]


def test_a_lost_wait_is_seen_inside_a_folder(against):
    jobs = FOLDER + "    Y: {schedule: '0 7 * * *', after: SM.start, run: x}"
    found = against(jobs, A, X, Z, "Y,@06 22:30,@06 22:40,ok")
    assert waits(found) == [("out_of_order", "Y", "nothing makes it wait for Z")]


def test_order_is_followed_through_more_folders_than_python_can_recurse(against):
    jobs = "".join(f"{n + 1}.end: {{after: {n}.end, run: 'true'}}\n" for n in range(350))
    jobs += "0.end: {after: A, run: 'true'}\nZ: {after: 350.end, run: x}\n"
    found = against(jobs + "A: {schedule: '0 22 * * *', run: x}", A, "Z,@06 22:05,@06 22:06,ok")
    assert waits(found) == [("out_of_order", "Z", "it waits for A")]


def test_a_real_job_with_such_a_name_is_compared(against):
    jobs = """
        db.start: {schedule: '0 6 * * *', run: x}
        day.end: {schedule: '0 7 * * *', run: 'true'}
    """
    found = against(jobs, "db,@06 05:00,,", "day.end,@06 07:00,@06 07:01,ok")
    assert (listed(found)[0], found.agreed) == (("missing", "db", 6), 1)
    found = against(jobs, "day.end,@06 07:00,@06 07:01,ok")
    assert listed(found) == [("extra", "db.start", 6)]


@pytest.mark.parametrize(
    ("rows", "missing"),
    [
        (["A,BANK/HR,", "HR,BANK,", "BANK,BANK,"], []),
        (["A,,Job", "HR,,SMART Folder", "A,,Sub-folder"], []),
        (["A,HR,Job", "HR,HR,Job", "HR,HR,Folder"], ["HR/HR"]),
        (["A,HR,", "GL,GL,", "HR,,", "HR,,"], ["GL/GL"]),
    ],
)
def test_a_folder_without_such_jobs_is_known_by_the_historys_columns(against, rows, missing):
    rows = [f"{row},@06 22:0{n}" for n, row in enumerate(rows)]
    found = against("A: {schedule: '0 22 * * *', run: x}", *rows, header="job,folder,type,started")
    assert ([each.job for each in found.differences], found.agreed) == (missing, 1)
    assert f"not compared: {len(rows) - 1 - len(missing)}," in found.notes[0]


def test_a_history_of_nothing_but_folders_is_refused(against):
    with pytest.raises(rota.InvalidError, match=r"old\.csv holds only runs of folders"):
        against(FOLDER, SM)


@pytest.mark.parametrize("early", [(), (9,), (10,), (9, 10, 11)])
@pytest.mark.parametrize("trigger", ["P:succeeded", "P:succeeded or Q:failed"])
def test_each_run_of_a_triggered_job_waits_for_the_run_that_triggered_it(against, trigger, early):
    jobs = f"""
        P: {{schedule: '0 8-11 * * *', run: x}}
        Q: {{run: x}}
        F: {{schedule: {{trigger: '{trigger}'}}, run: x}}
    """
    rows = ["P,@06 08:00,@06 08:20,failed"]
    for hour in (9, 10, 11):
        rows.append(f"P,@06 {hour}:00,@06 {hour}:20,ok")
        rows.append(f"F,@06 {hour}:{10 if hour in early else 20},@06 {hour}:25,ok")
    found = [(e.kind, e.job, e.old_started.hour) for e in against(jobs, *rows).differences]
    assert found == [("out_of_order", "F", hour) for hour in early]


def test_a_report_has_all_its_times_in_one_zone(against):
    jobs = """
        TOK: {timezone: Asia/Tokyo, schedule: '0 7 * * *', run: x}
        A: {schedule: '0 22 * * *', run: x}
        Z: {after: A, run: x}
    """
    report = [
        "TOK 01/05/2020 17:00:02 01/05/2020 17:10:00 SU 7/1 0",
        "A 01/06/2020 22:00:02 01/06/2020 22:10:00 SU 8/1 0",
        "Z 01/06/2020 22:10:02 01/06/2020 22:20:00 SU 9/1 0",
    ]
    options = {"header": "Job Name Last Start Last End ST Run/Ntry", "zone": "America/New_York"}
    found = against(jobs, *report, **options)
    assert (listed(found), found.agreed) == ([], 3)
    assert "report's times are in America/New_York" in found.assumptions[-1]
    told = against(jobs, *report, **options, timezone="Asia/Tokyo")
    assert ("extra", "TOK", 6) in listed(told)
    assert not any("report's times" in each for each in told.assumptions)
