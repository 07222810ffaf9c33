import pytest

from rota.definitions.checks.disk import disk_warnings
from rota.definitions.checks.slips import warnings_of
from rota.definitions.loading import load

NOW = 1_798_761_600  # the start of 2027


@pytest.fixture
def warnings(tmp_path):
    def warnings(keys):
        (tmp_path / "j.yaml").write_text(f"jobs: {{a: {{{keys}}}}}")
        bundle = load([tmp_path / "j.yaml"])
        assert bundle.problems == []
        bundle.warnings += disk_warnings(bundle)
        return list(map(str, warnings_of(bundle, NOW)))

    (tmp_path / "rows.csv").write_text("entity\nnorth\n")
    (tmp_path / "plain.sh").write_text("#!/bin/sh\n")
    (tmp_path / "windows.sh").write_bytes(b"#!/bin/sh\r\n")
    (tmp_path / "windows.sh").chmod(0o755)
    return warnings


@pytest.mark.parametrize(
    "keys, text",
    [
        ("run: x, schedule: '*/90 * * * *'", 'write "every 90m"'),
        ("run: x, schedule: '*/45 * * * *'", "starts again each hour"),
        ("run: x, schedule: '0 */36 * * *'", 'write "every 36h"'),
        ("run: x, schedule: '0/90 * * * * ?'", 'write "every 90s"'),
        ("run: x, schedule: '0 0 */14 * *'", "FREQ=DAILY;INTERVAL=14"),
        ("run: x, schedule: '0 0 1 */18 *'", "FREQ=MONTHLY;INTERVAL=18"),
        ("run: x, schedule: '* 6 * * *'", "every minute"),
        ("run: x, schedule: '* */2 * * *'", "every minute"),
        ("run: x, schedule: '0 6 1-7 * mon'", "mon#1"),
        ("run: x, schedule: '0 6 31 * *'", "Write L"),
        ("run: x, env: {PATH: '/opt/bin:$PATH'}", "env.PATH: $PATH is not expanded"),
        ("run: x, env: {OUT: '${HOME}/out'}", "${HOME} is not expanded"),
        ("run: x, env: {OUT: ~/out}", "~ is not expanded"),
        ("run: x, env: {DAY: '$(date +%F)'}", "a command in $( )"),
        ("steps: [{name: s, run: x, env: {A: $region}}]", "$region is not expanded"),
        ("run: x, cwd: ~/work", "cwd: ~ is not expanded"),
        ("run: x, secrets: {KEY: {file: $HOME/key}}", "secrets: $HOME"),
        ("run: x, wait_for: {file: in_$ROTA_DATE.csv}", "wait_for: $ROTA_DATE"),
        ("run: x, wait_for: {file: 'in_%Y%m%d.csv'}", "format_date"),
        ("run: [echo, $ROTA_DATE]", "no shell, so $ROTA_DATE is plain text"),
        ("run: [sort, a, '>', b]", "no shell, so > is plain text"),
        ("run: [ls -l]", "each argument as an item"),
        ("run: source env.sh && load", "shell: bash -e"),
        ("run: load &", "ends with &"),
        ("run: ./plain.sh now", "not executable"),
        ("run: [./windows.sh]", "Windows line endings"),
        ("steps: [{name: s, run: x, for_each: {csv: row.csv}}]", 'Did you mean "rows.csv"?'),
        ("steps: [{name: s, run: x, for_each: {csv: no/rows.csv}}]", "there is no file"),
        ("steps: [{name: s, run: x, for_each: {csv: rows.csv, key: id}}]", 'no column named "id"'),
    ],
)
def test_a_slip_is_warned_of(warnings, keys, text):
    (warning,) = warnings(keys)
    assert "j.yaml:1: " in warning and text in warning


@pytest.mark.parametrize(
    "keys",
    [
        "run: x, schedule: ['*/15 */6 * */3 *', '*/60 * * * *', '* 9-17 * * *', '0 6 31 12 *']",
        "run: x, schedule: [every 90m, 3rd business day of month at 08:00, '@daily']",
        "run: x, env: {A: '${{ date }}', B: 'pa$$word', C: 'US$5', D: 'a~b', E: '^end$'}",
        "run: x, wait_for: {file: '~/in_${{ format_date(date, \"%Y%m%d\") }}.csv'}",
        "run: [sh, -c, $COMMAND]",
        "run: [awk, '{ print $NF }']",
        "run: echo $HOME && ./deployed-later.sh",
        "run: setsid daemon &",
        "shell: bash -e, steps: [{name: s, run: source env.sh}]",
        "steps: [{name: s, run: x, for_each: {csv: rows.csv, key: entity}}]",
        "steps: [{name: a, run: list > new.csv}, {name: b, run: x, for_each: {csv: new.csv}}]",
        "steps: [{name: s, run: x, for_each: {csv: 'rows_${{ date }}.csv'}}]",
    ],
)
def test_what_is_meant_gets_no_warning(warnings, keys):
    assert warnings(keys) == []


def test_check_gives_the_warnings_also_for_what_is_applied_already(site):
    site.define("jobs: {a: {run: x, schedule: '*/90 * * * *'}}")
    (warning,) = site.client.check(site.folder).warnings
    assert "every 90m" in warning
