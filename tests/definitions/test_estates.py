"""`_rota.yaml`: its defaults, vars and environments."""

import pytest

from rota.model.bundle import Root

JOB = "jobs: {a: {run: x}}"


def test_nearer_settings_win_and_mappings_merge(estate):
    found = estate(
        """
        source: finance
        team: books
        timezone: Europe/London
        vars: {db: {host: test, port: 1}}
        defaults:
          env: {A: top, B: top, C: top, DB: "${{ vars.db.host }}:${{ vars.db.port }}"}
          pass_env: [X, Y]
          timeout: 4h
          retries: 1
        """,
        JOB,
        {
            "sub/_ROTA.YML": """
                vars: {db: {host: near}}
                defaults: {env: {B: near}, pass_env: [Z], retries: null}
            """,
            "sub/b.yaml": "team: tax\njobs: {b: {run: x, env: {A: own, C: null}, timeout: 1h}}",
        },
    )
    assert found.problems == []
    assert found.job("a")["env"] == {"A": "top", "B": "top", "C": "top", "DB": "test:1"}
    assert found.job("a")["team"] == "books"
    assert found.job("b") == {
        "run": "x",
        "env": {"A": "own", "B": "near", "DB": "near:1"},
        "pass_env": ["Z"],
        "timeout": "1h",
        "team": "tax",
        "timezone": "Europe/London",
    }
    assert {entry.source for entry in found.bundle.entries.values()} == {"finance"}


def test_a_default_that_is_a_var_merges_too(estate):
    found = estate(
        "vars: {e: {A: a}}\ndefaults: {env: '${{ vars.e }}'}",
        "jobs: {}",
        {"sub/_rota.yaml": "defaults: {env: {B: b, C: null}}", "sub/a.yaml": JOB},
    )
    assert found.job("a")["env"] == {"A": "a", "B": "b"}


def test_null_opts_out_whether_or_not_there_is_a_default(estate):
    found = estate(
        "notify: {to: {env: U}}\ndefaults: {retries: 2}",
        "jobs: {a: {run: x, retries: null, queue: null, notify: null, schedule: null}}",
    )
    assert found.job("a") == {"run": "x", "timezone": "UTC"}
    assert list(found.bundle.entries) == [("job", "a")]


def test_defaults_for_a_process_go_to_a_chains_calls(estate):
    found = estate(
        """
        defaults:
          {retries: 2, retry_delay: 1m, timeout: 1h, stdin: hi, artifacts: a,
           on: {failed: continue}}
        """,
        """
        jobs:
          other: {call: "m:f"}
          far: {external: {adapter: http, url: "http://127.0.0.1/"}}
          night:
            steps:
              - {name: one, run: x}
              - {name: ask, ask: "Go on?"}
              - {name: named, job: other}
              - {name: both, calls: [{name: a, run: x, retries: null}, {name: b, job: other}]}
              - {name: deep, steps: [{name: a, call: "m:f"}]}
          own: {retries: 1, timeout: null, steps: [{name: one, run: x}]}
        """,
    )
    usual = {"retries", "retry_delay", "timeout"}

    def given(keys):
        return keys.keys() & {*usual, "stdin", "artifacts", "on"}

    night = found.job("night")
    one, ask, named, both, deep = night["steps"]
    assert found.problems == []
    assert given(night) == {"on"}
    assert given(one) == {*usual, "stdin", "artifacts"}
    assert not any(map(given, [ask, named, both, both["calls"][1], deep]))
    assert given(both["calls"][0]) == given(one) - {"retries"}
    assert given(deep["steps"][0]) == given(found.job("other")) == {*usual, "artifacts"}
    assert given(found.job("far")) == usual
    assert given(found.job("own")) == {"retries", "retry_delay", "on"}
    assert not given(found.job("own")["steps"][0]) & {"retries", "timeout"}


def test_a_shared_notify_tells_of_a_chain_once(estate):
    found = estate(
        "notify: {to: {env: ALL}}\ndefaults: {notify: {to: {env: USUAL}}}",
        "jobs: {a: {steps: [{name: s, run: x}]}, b: {run: x, notify: {to: {env: OWN}}}}",
    )
    everyone = {"to": [{"env": "ALL"}], "as_child": False}
    assert found.job("a")["notify"] == [{"to": [{"env": "USUAL"}], "as_child": False}, everyone]
    assert found.job("a")["steps"] == [{"name": "s", "run": "x"}]
    assert found.job("b")["notify"] == [{"to": [{"env": "OWN"}]}, everyone]


def test_a_default_for_schedules_gives_no_job_one(estate):
    found = estate(
        "defaults: {schedule: {calendar: c, on_holiday: next, paused: true}}",
        """
        calendars: {c: {weekend: [sat, sun]}}
        jobs:
          bare: {run: x}
          timed: {run: x, schedule: "@daily"}
          always: {run: x, schedule: {when: "@daily", calendar: null}}
          again: {run: x, schedule: 5m after last run}
          told: {run: x, schedule: {trigger: go}}
          follows: {run: x, after: timed, overlap: allow}
        schedules: {extra: {job: timed, when: "@monthly"}}
        """,
    )
    keys = {
        name: entry.spec.model_fields_set & {"calendar", "on_holiday", "paused"}
        for (kind, name), entry in found.bundle.entries.items()
        if kind == "schedule"
    }
    assert found.problems == []
    assert keys == {
        "timed": {"calendar", "on_holiday", "paused"},
        "extra": {"calendar", "on_holiday", "paused"},
        "again": {"calendar", "paused"},
        "always": {"paused"},
        "told": {"paused"},
        "follows": {"paused"},
    }


def test_a_python_file_gets_it_all(estate):
    code = """
        import rota

        @rota.job(name="load-${{ matrix.n }}", matrix={"n": [1, 2]}, retries="${{ matrix.n }}")
        def load(ledger: str = "${{ vars.ledger }}"): ...
    """
    found = estate("vars: {ledger: test}\ndefaults: {timeout: 1h}", "jobs: {}", {"b.py": code})
    job = found.job("load-2")
    assert found.problems == []
    assert (job["retries"], job["timeout"], job["params"]["ledger"]["default"]) == (2, "1h", "test")


STAGES = """
    source: s
    vars: {ledger: test}
    defaults: {env: {L: "${{ vars.ledger }}"}}
    environments:
      prod: {vars: {ledger: live}, defaults: {retries: 3}, timezone: Asia/Tokyo}
      uat:
"""


@pytest.mark.parametrize(
    "env, remembered, chosen",
    [(None, None, ""), (None, "prod", "prod"), ("", "prod", ""), ("prod", "uat", "prod")],
)
def test_the_environment_is_the_one_given_or_else_remembered(
    estate, tmp_path, env, remembered, chosen
):
    found = estate(STAGES, JOB, env=env, remembered=lambda *_: remembered)
    live = {"env": {"L": "live"}, "retries": 3, "timezone": "Asia/Tokyo"}
    base = {"env": {"L": "test"}, "timezone": "UTC"}
    assert found.job("a") == {"run": "x"} | (live if chosen else base)
    assert found.bundle.roots == {"s": Root(str(tmp_path), chosen, ("prod", "uat"))}
    assert found.bundle.sources == {"s", str(tmp_path / "jobs.yaml")}


@pytest.mark.parametrize(
    "settings, options, cause",
    [
        (STAGES, {"env": "prd"}, 'named "prd". Did you mean "prod"?'),
        (STAGES, {"env": "zz"}, "It has prod, uat."),
        (STAGES, {"remembered": lambda *_: "gone"}, "which this site has"),
        ("source: s", {"remembered": lambda *_: "gone"}, "It has none."),
        ("source: s", {"env": "prod"}, "no _rota.yaml here has environments"),
        (None, {"env": "prod"}, "no _rota.yaml here has environments"),
    ],
)
def test_an_unknown_environment_is_refused(estate, settings, options, cause):
    (problem,) = estate(settings, JOB, **options).problems
    assert cause in problem


@pytest.mark.parametrize(
    "settings, line, cause",
    [
        ("# nothing", 1, "the file is empty"),
        ("- a", 1, "expected a mapping"),
        ("source: s\njobs: {}", 2, "settings only"),
        ("source: s\n---\nvars: {}", 3, "one YAML document"),
        ("source: [s]", 1, "expected a text"),
        ("source: s\ndefault: {}", 2, 'Did you mean "defaults"'),
        ("source: s\nteam: a b", 2, "cannot be a name"),
        ("source: s\ntimezone: London", 2, "Europe/London"),
        ("notify:\n  to: nowhere", 2, "no Apprise URL"),
        ("ignore:\n- {a: b}", 2, "expected patterns"),
        ("vars: [a]", 1, "vars: expected a mapping"),
        ("vars:\n  my-db: x", 2, "letters, digits and _"),
        ("vars:\n  a: x\n  b: ${{ vars.a }}", 3, "never expanded again"),
        ("defaults:\n  retires: 1", 2, 'Did you mean "retries"'),
        ("defaults:\n  run: x", 2, "cannot be a default"),
        ("defaults:\n  matrix: {a: [1]}", 2, "cannot be a default"),
        ("defaults:\n  calendar: c", 2, "under defaults.schedule"),
        ("defaults:\n  schedule: '@daily'", 2, "a rule cannot be a default"),
        ("defaults:\n  schedule:\n    when: '@daily'", 3, "cannot be a default"),
        ("defaults:\n  schedule:\n    missed: some", 3, "expected latest"),
        ("defaults:\n  schedule:\n    calendar: c", 3, 'no calendar named "c"'),
        ("defaults:\n  timeout: soon", 2, "duration"),
        ("defaults:\n  timeout: 0s", 2, "above zero"),
        ("defaults:\n  locks: [ledger]", 2, "and 39 more (jobs.yaml:"),
        ("defaults:\n  env:\n    A: ${{ vars.a }}", 3, 'vars has no "a"'),
        ("defaults:\n  env:\n    A: ${{ params.a }}", 3, 'no parameter "a"'),
        ("environments:\n  prod:\n    var: {}", 3, 'Did you mean "vars"'),
        ("environments:\n  prod:\n    defaults: {retries: many}", 3, "whole number"),
        ("vars: {ledger: a}\nenvironments:\n  prod: {vars: {legder: b}}", 3, '"ledger"?'),
    ],
)
def test_a_mistake_in_the_settings_is_reported_there_and_once(estate, settings, line, cause):
    bodies = ["run: x", "steps: [{name: a, run: x}, {name: b, run: x}]"] * 20
    jobs = [f"  j{n}: {{{body}, schedule: '@daily'}}" for n, body in enumerate(bodies)]
    (problem,) = estate(settings, "\n".join(["jobs:", *jobs])).problems
    assert problem.startswith(f"_rota.yaml:{line}: ") and cause in problem


def test_a_bad_var_is_blamed_where_it_was_typed_and_a_bad_key_where_that_was(estate):
    found = estate(
        "vars:\n  limit: soon",
        """
        jobs:
          a: {run: x, timeout: "${{ vars.limit }}"}
          b: {steps: [{name: s, run: x, timeout: "${{ vars.limit }}"}]}
          c: {run: x, tmeout: "${{ vars.limit }}"}
        """,
    )
    bad_var, bad_key = found.problems
    assert bad_var.startswith("_rota.yaml:2: job a and 1 more (jobs.yaml:2): timeout: ")
    assert bad_key.startswith('jobs.yaml:4: job c: unknown key "tmeout"')


@pytest.mark.parametrize(
    "files, start",
    [
        ({"b.yaml": "source: other"}, 'b.yaml:1: source: this is part of the estate "s"'),
        ({"sub/_rota.yaml": "source: other"}, "sub/_rota.yaml:1: source: this is part of"),
        ({"_Rota.yml": "{}"}, "_Rota.yml: a folder has one file of settings"),
        ({"sub/_rota.yaml": "environments: {prd: {}}"}, "sub/_rota.yaml:1: _rota.yaml has no env"),
        ({"b.yaml": "jobs: {}\nvars: {}"}, 'b.yaml:2: unknown key "vars". It belongs in a file'),
    ],
)
def test_the_files_of_an_estate_must_agree(estate, files, start):
    (problem,) = estate(STAGES, JOB, files).problems
    assert problem.startswith(start)


def test_an_override_that_may_not_work_gets_a_warning(estate):
    found = estate(
        "vars: {ledger: a}\nenvironments: {prod: {vars: {ledger: b, zone: c}}}",
        JOB,
        {"sub/_rota.yaml": "vars: {ledger: d}"},
    )
    unused, shadowed = found.warnings
    assert found.problems == []
    assert unused.startswith("_rota.yaml:2: vars.zone overrides nothing")
    assert shadowed.startswith("sub/_rota.yaml:1: vars.ledger wins here over the value for prod")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_saved_on_windows(estate, tmp_path, encoding):
    (tmp_path / "_rota.yaml").write_bytes("defaults:\r\n  env: {A: é}\r\n".encode(encoding))
    assert estate(None, JOB).job("a")["env"] == {"A": "é"}


def test_a_whole_job_can_be_a_var(estate):
    jobs = "jobs: {a: '${{ vars.job }}'}\nschedules: {a: {job: a, when: '@hourly'}}"
    found = estate("vars: {job: {run: x, schedule: '@daily'}}", jobs)
    assert found.job("a")["run"] == "x"
    assert found.problems == ["jobs.yaml:2: schedule a: it is also defined at jobs.yaml:1"]


def test_a_jobs_own_variable_and_exit_codes_win_over_defaults(estate):
    found = estate(
        "defaults: {secrets: {A: {env: A}, B: {env: B}}, exit_codes: {warning: [4]}}",
        "jobs: {a: {run: x, env: {A: mine}, exit_codes: {ok: [0, 4]}}}",
    ).job("a")
    assert (found["secrets"], found["exit_codes"]) == ({"B": {"env": "B"}}, {"ok": [0, 4]})


@pytest.mark.parametrize(
    ("job", "words"),
    [
        ("{steps: [{name: s, job: b, retries: null}]}", "retries"),
        ("{external: {adapter: command, start: 'echo ${{ vars.a }}'}}", "never filled in"),
    ],
)
def test_what_would_not_do_as_it_says_is_refused(estate, job, words):
    (problem,) = estate("vars: {a: 1}", f"jobs: {{a: {job}, b: {{run: x}}}}").problems
    assert words in problem


def test_a_nearer_setting_that_undoes_productions_is_warned_of(estate):
    top = "environments: {prod: {notify: {to: {env: A}}, defaults: {env: {A: b}, timeout: 1h}}}"
    below = {"sub/_rota.yaml": "defaults: {env: {A: c, B: d}}", "sub/a.yaml": "jobs: {}"}
    found = estate(top, "notify: {to: {env: B}}\njobs: {}", below, env="prod")
    assert sorted(each.split()[1] for each in found.warnings) == ["defaults.env.A", "notify"]
