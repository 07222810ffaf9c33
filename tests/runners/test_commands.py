import os

import pytest

from rota.model.limits import LOG_HEAD, LOG_TAIL

from support.real import alive, until


def test_a_command_gets_its_parameters_and_little_else(real, monkeypatch):
    monkeypatch.setenv("PRIVATE", "x")
    monkeypatch.setenv("DB_HOST", "here")
    real.define("""
        jobs:
          a:
            params: {text: string, flag: bool, rows: table}
            pass_env: [DB_*]
            env: {DAY: "${{ add_days(date, 1) }}"}
            stdin: "from ${{ date }}"
            run: |
              echo "$text|$flag|$DB_HOST|$DAY|$ROTA_ATTEMPT|${PRIVATE-unset}|$(cat)|$(cat "$rows")"
              echo problem >&2
              printf 'sum=a=b\\r\\n\\nlast=1\\nlast=2' >> "$ROTA_OUTPUT"
    """)
    params = {"text": "$(touch x); 'é'", "flag": "yes", "rows": [{"c": "NO"}]}
    run = real.run("a", params, date="2027-01-04")
    expected = """$(touch x); 'é'|true|here|2027-01-05|1|unset|from 2027-01-04|[{"c": "NO"}]\n"""
    assert (real.log(run, "out"), real.log(run, "err")) == (expected, "problem\n")
    assert run.outputs == {"sum": "a=b", "last": "2"}


@pytest.mark.parametrize(
    "keys, cause",
    [
        ("run: [no-such-program]", "no-such-program: No such file"),
        ("run: 'true', cwd: nowhere", "nowhere: No such file"),
        ("run: 'true', user: no-such-user", "no user named"),
        ("run: 'true', secrets: {A: {env: NOT_SET}}", "NOT_SET is not in"),
        ("run: 'true', secrets: {A: {file: nothing}}", "cannot read"),
        ("run: kill -SEGV $$", "signal 11"),
        ("run: 'false; true'", "exit code 1"),
        ("run: echo oops > $ROTA_OUTPUT", "line 1 of $ROTA_OUTPUT"),
    ],
)
def test_a_failure_names_its_cause(real, keys, cause):
    real.define(f"jobs: {{a: {{{keys}}}}}")
    run = real.run("a")
    assert run.status == "failed" and cause in run.message


def test_a_job_runs_as_its_user_or_not_at_all(real):
    real.define("""jobs: {a: {user: nobody, cwd: /, run: 'echo "who=$(id -un)" > $ROTA_OUTPUT'}}""")
    run = real.run("a")
    if os.geteuid() == 0:
        assert run.outputs == {"who": "nobody"}
    else:
        assert "must run as root" in run.message


def test_secrets_are_masked_and_never_stored(real):
    real.write("token", "s3cr3t-value\n")
    real.define("""
        jobs:
          a:
            secrets: {TOKEN: {file: token}}
            run: |
              printf s3cr; sleep 0.3; echo 3t-value s3c
              echo "copy=<$TOKEN>" > "$ROTA_OUTPUT"
    """)
    run = real.run("a")
    assert (real.log(run), run.outputs) == ("*** s3c\n", {"copy": "<***>"})
    assert not any(
        b"s3cr3t-value" in f.read_bytes() for f in real.folder.glob("rota.db*") if f.is_file()
    )


def test_a_log_is_live_and_keeps_its_bytes(real):
    real.define(r"""jobs: {a: {run: 'printf "\377\000x"; sleep 60'}}""")
    run = real.start("a")
    assert until(lambda: list(real.client.logs(run)))[0].data == b"\xff\0x"


def test_a_flood_keeps_its_head_and_tail(real):
    real.define("jobs: {a: {run: 'echo first; head -c 100000000 /dev/zero; echo last'}}")
    data = b"".join(piece.data for piece in real.client.logs(real.run("a")))
    assert data.startswith(b"first\n") and data.endswith(b"last\n")
    assert LOG_HEAD + LOG_TAIL <= len(data) <= LOG_HEAD + LOG_TAIL + 2**17


def test_what_a_command_leaves_running_ends_with_it(real):
    real.define("jobs: {a: {run: 'sleep 60 & echo $! > trace'}}")
    assert real.run("a").status == "succeeded"
    until(lambda: not alive(real.trace()[0]))


def test_cancel_lets_a_command_clean_up(real):
    real.define("""
        jobs:
          a:
            run: trap 'echo tidy >> trace; exit 1' TERM; echo up > trace; while :; do sleep 1; done
    """)
    run = real.start("a")
    until(real.trace)
    real.client.cancel(run)
    assert (real.client.wait(run).status, real.trace()) == ("canceled", ["up", "tidy"])


def test_kill_ends_a_group_that_ignores_term(real):
    real.define("""jobs: {a: {run: "trap '' TERM; sleep 60 & echo $! > trace; wait"}}""")
    run = real.start("a")
    until(real.trace)
    real.client.kill(run)
    assert real.client.wait(run, 30).reason == "operator"
    until(lambda: not alive(real.trace()[0]))
