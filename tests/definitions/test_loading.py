import textwrap

import jsonschema
import pytest
import yaml

from rota.definitions.checks.all_checks import check
from rota.definitions.loading import load
from rota.definitions.schema import json_schema

from support.real import ROOT


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, name="jobs.yaml"):
        data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        (tmp_path / name).write_bytes(data)
        bundle = load([name])
        specs = {key: entry.spec for key, entry in bundle.entries.items()}
        return specs, [str(problem) for problem in check(bundle, {})]

    return read


def test_scalars_stay_as_typed(read):
    specs, problems = read("""
        jobs:
          a:
            env: {on: NO, T: 22:00, V: 1.10, Z: 007, B: true}
            params: {p: {type: json, default: {n: 1, v: 1.10, c: NO, t: true, z: 007}}}
            run: [echo, 0755]
    """)
    job = specs["job", "a"]
    assert problems == []
    assert job.env == {"on": "NO", "T": "22:00", "V": "1.10", "Z": "007", "B": "true"}
    assert job.params["p"].default == {"n": 1, "v": "1.10", "c": "NO", "t": True, "z": "007"}
    assert job.run == ("echo", "0755")


def test_anchors_and_merges(read):
    specs, _ = read("""
        x-usual: &usual {retries: 2, timeout: 1h}
        jobs:
          a: {<<: *usual, retries: 3, run: x}
    """)
    assert (specs["job", "a"].retries, specs["job", "a"].timeout) == (3, 3600)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(read, encoding):
    specs, _ = read("jobs:\r\n  a:\r\n    run: echo é\r\n".encode(encoding))
    assert specs["job", "a"].run == "echo é"


def test_a_job_gives_its_zone_to_its_schedule(read):
    specs, _ = read("jobs: {a: {run: x, timezone: asia/tokyo, schedule: '@daily'}}")
    assert specs["schedule", "a"].timezone == "Asia/Tokyo"


@pytest.mark.parametrize(
    "body, line, cause",
    [
        ("run: x\nretires: 2", 4, 'Did you mean "retries"'),
        ("run: x\nretry: 2", 4, 'Did you mean "retries"'),
        ("run: x\ntimezone: BST", 4, "abbreviation"),
        ("steps:\n- {name: s, run: x, params: {d: '${{ date }}'}}", 4, "values under with:"),
        ("steps:\n- {name: s, run: x, on: {failed: {ask: Again}}}", 4, "add restart:"),
        ("command: x", 3, 'Did you mean "run"'),
        ("run: x\nretries: many", 4, "expected a whole number"),
        ("run: x\ntimeout: 30", 4, "needs a unit"),
        ("run: x\non_crash: retyr", 4, 'Did you mean "retry"'),
        ("run: x\nrun: y", 4, "also on line 3"),
        ("run: x\ncall: a:b", 4, "cannot go together"),
        ("retries: 1", 2, "nothing to do"),
        ("call: tasks.go", 3, "module:function"),
        ("run: echo ${{ date }}", 3, "never templated"),
        ("run: [echo, '${{ params.x }}']", 3, 'no parameter "x"'),
        ("run: x\nparams: {Region: string}", 4, "lower-case"),
        ("run: x\nparams:\n  n: {type: int, defualt: 1}", 5, 'Did you mean "default"'),
        ("run: x\nparams:\n  n: {type: int, default: x}", 5, "not a whole number"),
        ("run: x\nschedule: */5 * * * *", 4, "in quotes"),
        ("run: x\nschedule:\n  when: 0 0 30 2 *", 5, "can never fire"),
        ("run: x\nparams: {n: int}\nschedule: '@daily'", 5, "needs the parameter n"),
        ("run: x\ntimezone: London", 4, "Europe/London"),
        ("steps:\n- {name: s, job: b}", 4, 'no job named "b"'),
        ("steps:\n- {name: s, job: a}", 3, "calls itself without end"),
        ("steps:\n- {name: s, run: x}\n- {name: s, run: x}", 5, "used twice"),
        ("steps:\n- {name: s, run: x, tmeout: 1s}", 4, 'Did you mean "timeout"'),
        ("steps:\n- {name: s, run: [x, '${{ steps.t.status }}']}", 4, 'no earlier step "t"'),
        (
            "steps:\n- {name: s-1, run: x}\n- {name: t, run: [x, '${{ steps.s-1.status }}']}",
            5,
            "cannot read the expression",
        ),
        ("steps:\n- name: s\n  retries: 2\n  calls: [{name: c, run: x}]", 5, "has no effect"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, body, line, cause):
    _, problems = read("jobs:\n  a:\n" + textwrap.indent(body, "    "))
    assert len(problems) == 1
    assert problems[0].startswith(f"jobs.yaml:{line}: ") and cause in problems[0]


def test_every_mistake_is_reported_once(read):
    _, problems = read("""
        jobs:
          a: {run: x, retires: 1}
          b: {steps: [{name: s, job: a}]}
          c: {run: x, timeout: soon}
        shedules: {}
    """)
    assert [problem.split(":")[1] for problem in problems] == ["2", "4", "5"]


def test_locks_declared_as_a_list_are_one_mistake(read):
    _, problems = read("locks: [ledger]\njobs: {a: {run: x, locks: [ledger]}}")
    assert problems == ["jobs.yaml:1: locks: expected a mapping, such as {ledger: 1}"]


def test_a_secret_written_in_place_is_not_repeated(read):
    _, (problem,) = read("jobs: {a: {run: x, secrets: {TOKEN: hunter2}}}")
    assert "{env: NAME}" in problem and "hunter2" not in problem


@pytest.mark.parametrize(
    "text, cause",
    [
        (b"", "the file is empty"),
        (b"jobs: {a: {run: \xe9}}", "UTF-8"),
        (b"jobs: " + b"[" * 50_000, "nest"),
        (
            b"a0: &a0 [x, x]\n"
            + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(40)),
            "aliases written out",
        ),
    ],
    ids=["empty", "latin-1", "deep", "aliases"],
)
def test_an_unreadable_file_is_refused(read, text, cause):
    assert cause in read(text)[1][0]


def test_python_defines_jobs_chains_and_schedules(read):
    specs, problems = read(
        '''
        from __future__ import annotations
        from datetime import date, timedelta
        from typing import Literal
        import rota

        rota.define(timezone="Europe/Oslo")

        @rota.job(schedule="0 6 * * *", timeout=timedelta(hours=1))
        def report(ctx, day: date | None = None, region: Literal["a", "b"] = "a", n=3):
            """Writes the report."""

        @rota.job
        async def load(rows: list[dict]): ...

        rota.chain("night", [report, {"job": load, "with": {"rows": []}}], retries=1)
        ''',
        "batch.py",
    )
    report = specs["job", "report"]
    assert problems == []
    assert (report.call, report.description, report.timeout) == (
        "batch:report",
        "Writes the report.",
        3600,
    )
    assert [param.type for param in report.params.values()] == ["date", "string", "int"]
    assert specs["job", "load"].params["rows"].type == "table"
    assert specs["schedule", "report"].timezone == "Europe/Oslo"
    assert [step.job for step in specs["job", "night"].steps] == ["report", "load"]


@pytest.mark.parametrize(
    "code, expected",
    [
        ("@rota.job(retires=1)\ndef a(): ...", 'batch.py:2: job a: unknown key "retires"'),
        ("@rota.job(**{'[key]': 1})\ndef a(): ...", 'batch.py:2: job a: unknown key "[key]"'),
        ("\n1 / 0", "batch.py:3: cannot import it: ZeroDivisionError"),
        ("def (", "batch.py:2: cannot import it: SyntaxError"),
        ("@rota.job\ndef a(x: set): ...", "batch.py:2: a: the parameter x is a set"),
    ],
)
def test_a_mistake_in_python_is_named_with_its_line(read, code, expected):
    assert read(f"import rota\n{code}", "batch.py")[1][0].startswith(expected)


def test_a_folder_does_not_import_a_jobs_own_scripts(tmp_path):
    (tmp_path / "script.py").write_text("open('ran', 'w')")
    (tmp_path / "a.YML").write_text("jobs: {a: {run: x}}")
    (tmp_path / "b.py").write_text("import rota\n@rota.job\ndef b(): ...")
    assert set(load([tmp_path]).entries) == {("job", "a"), ("job", "b")}
    assert not (tmp_path / "ran").exists()


def test_the_schema_takes_the_examples_and_refuses_a_typo():
    validator = jsonschema.Draft202012Validator(json_schema())
    files = list(ROOT.glob("examples/*/*.yaml"))
    assert files
    for file in files:
        validator.validate(yaml.load(file.read_text().replace(" on:", ' "on":'), yaml.SafeLoader))
    assert validator.is_valid({"jobs": {"a": {"run": "x", "params": {"n": "int"}}}})
    assert not validator.is_valid({"jobs": {"a": {"run": "x", "retires": 1}}})
