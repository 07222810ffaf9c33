"""What every importer shares: the layout, machines, passwords and the summary."""

import os
import subprocess

import pytest

from bench import old_estates
from rota.definitions.importers.document import Keys, Reason
from rota.definitions.importers.quoting import with_expansions
from rota.definitions.importers.saving import save
from rota.definitions.loading import load

from support.controlm import export, folder, job, variable

NIGHTLY = 'date_conditions: 1  days_of_week: all  start_times: "22:00"'


@pytest.mark.parametrize(
    ("kind", "make", "options"),
    [
        ("controlm", old_estates.controlm_xml, {"pools": old_estates.POOLS}),
        ("controlm", old_estates.controlm_json, {"pools": old_estates.POOLS}),
        ("jil", old_estates.jil, {}),
    ],
)
def test_an_estate_comes_in_mostly_active_and_the_same_in_both_layouts(
    request, tmp_path, kind, make, options
):
    importer, files = request.getfixturevalue(kind), make(16)
    one_file, estate = importer(*files, **options), importer(*files, as_estate=True, **options)
    assert estate.summary.jobs > 300 and estate.summary.active > 0.9 * estate.summary.jobs
    assert sum(path.startswith("loans1") for path in estate.files) == 1
    assert "user: batch" in estate.files["_rota.yaml"]
    assert not any("n0t-real" in text for text in estate.files.values())
    save(estate.files, tmp_path / "estate")

    def definitions(path):
        entries = load([path]).entries
        return {key: each.spec.model_dump(exclude={"folder"}) for key, each in entries.items()}

    assert definitions(tmp_path / "estate") == definitions(one_file.path)


def test_a_folders_name_is_never_a_path(controlm):
    names = ["../up", "_rota", "Pay", "PAY", "calendars", ".hidden"]
    folders = (folder(job(f"j{n}"), name=name) for n, name in enumerate(names))
    files = controlm(export(*folders), as_estate=True).files
    assert [*files] == [
        f"{n}.yaml" for n in ("_rota", "up", "rota", "pay", "pay-2", "calendars-2", "hidden")
    ]


def test_out_writes_over_nothing(real):
    real.write("old.jil", "insert_job: a  command: x")
    command = ("import", "jil", "old.jil", "--tz", "UTC", "--out", "batch")
    assert real.rota(*command).stdout == ""
    assert sorted(path.name for path in (real.folder / "batch").iterdir()) == [
        "_rota.yaml",
        "jobs.yaml",
    ]
    assert "batch is not empty" in real.rota(*command, code=2).stderr


@pytest.mark.parametrize(
    ("kind", "text", "options"),
    [
        ("jil", "insert_job: x  machine: db1  command: x", {}),
        ("controlm", export(folder(job("x", NODEID="db1"))), {}),
        ("crontab", "@yearly /bin/x", {"machine": "db1"}),
    ],
)
def test_a_job_for_another_machine_waits_for_that_machine(request, virtual, kind, text, options):
    virtual.client.apply(request.getfixturevalue(kind)(text, **options).path)
    virtual.start("x")
    assert virtual.drive() == []
    virtual.add_node(queues=("db1",))
    assert [run.job for run in virtual.drive()] == ["x"]


@pytest.mark.parametrize(
    "command",
    [
        "isql -U etl -P hunter22 -i a.sql",
        "mysqldump -u etl -phunter22 db",
        "sqlplus -s etl/hunter22@PROD @a.sql",
        "sqlplus etl/hunter22 @a.sql",
        "/bin/load etl/hunter22@PROD",
        "PGPASSWORD='hunter22' psql",
        "/bin/a --password hunter22",
        "/bin/a --db-pass=hunter22",
        'java -Ddb.password="hunter22" -jar a.jar',
        "sqlcmd 'Server=a;Pwd=hunter22;'",
        "curl -u etl:hunter22 https://example.com",
        "curl -H 'Authorization: Bearer hunter22' https://example.com",
        "wget ftp://etl:hunter22@example.com/a",
        "curl 'https://example.com/?token=hunter22&a=1'",
        "sshpass -p hunter22 scp -p a b:",
        "java -jar a.jar jdbc:oracle:thin:etl/hunter22@db:1521:a",
        "sqlplus 'etl/\"hunter22\"@PROD'",
        "pmcmd startworkflow -u etl -p hunter22",
        "$ISQL -Usa -Phunter22",
        "echo hunter22 | sudo -S /bin/a",
        "/bin/a login etl password hunter22",
    ],
)
def test_a_password_in_a_command_becomes_a_secret(crontab, jil, controlm, command):
    for found in (
        crontab(f"# was {command}\n@daily {command}", system=False),
        jil(f"insert_job: a  {NIGHTLY}\ncommand: {command}\ndescription: hunter22 is it"),
        controlm(export(folder(job("a", CMDLINE=f"{command} %%ODATE")))),
    ):
        (made,) = found.jobs.values()
        assert "hunter22" not in found.yaml + str(found.notes)
        assert (list(made["secrets"]), found.doubts) == (["SECRET"], "")


@pytest.mark.parametrize(
    "command",
    [
        "/bin/a --password-file /etc/a/pw --token-file=/etc/a/t",
        "PGPASSWORD=$(cat /etc/pw) psql -p 5432",
        "cd $PWD && BYPASS=all PASSIVE=on /bin/a --password=$SECRET",
        "mkdir -p /a/b && scp a/b etl@host:c/d",
        "sqlplus / @/opt/a.sql",
        "sshpass -f /etc/a/pw ssh -p 2222 host",
        "zfs snapshot tank/data@nightly; /bin/a team/app@sha256:ab --pass 2",
    ],
)
def test_what_is_no_password_stays(crontab, command):
    (made,) = crontab(f"@daily {command}", system=False).jobs.values()
    assert (made["run"], "secrets" in made) == (command, False)


def test_a_password_in_a_variable_is_left_to_the_node(crontab, jil, controlm):
    for found in (
        crontab("DB_PASS=pw1\n@daily /bin/a"),
        crontab("DB_PASS=$pw1\n@daily /bin/a"),
        crontab("DB_PASS=postgres://etl:pw1@db/a\n@daily /bin/a"),
        jil("insert_job: a  command: x  envvars: DB_PASS=pw1"),
        jil("insert_global: DB_PASS  value: pw1\ninsert_job: a  command: x $$DB_PASS"),
        controlm(export(folder(job("a", variable("DB_PASS", "pw1"), CMDLINE="x %%DB_PASS")))),
    ):
        assert "pw1" not in found.yaml + str(found.notes)
        assert found.jobs["a"]["secrets"] == {"DB_PASS": {"env": "DB_PASS"}}


def test_a_password_is_found_wherever_the_import_has_moved_it(jil, controlm):
    pasted = job("a", variable("P", "pw1"), CMDLINE="isql -P %%P", CONFIRM=1)
    assert "pw1" not in controlm(export(folder(pasted))).yaml
    assert (
        "pw1" not in jil("insert_global: G  value: pw1\ninsert_job: a  command: isql -P $$G").yaml
    )
    options = job("a", variable("OPTIONS", "-U etl -P pw1"), CMDLINE="isql %%OPTIONS")
    assert controlm(export(folder(options))).jobs["a"]["run"] == 'isql -U etl -P "${SECRET}"'
    found = jil("""
        insert_job: a  n_retrys: 1  term_run_time: 5  command: isql -P hunter22
        insert_job: b  command: /bin/load etl hunter22
    """)
    assert ("hunter22" in found.yaml, len(found.variables)) == (False, 1)


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("# don't edit\necho @", "a b"),
        ("cat <<E\nit's @\nE\necho '@'", "it's a b\na b"),
        ('cat <<-E; echo "\'@\'"\n\t"@"\n\tE', "\"a b\"\n'a b'"),
        ("echo \"$(echo '@') `echo @`\" $((1 << 2))@ \\'@", "a b a b 4a b 'a b"),
    ],
)
def test_a_variable_is_quoted_to_suit_its_place(script, printed):
    places = [(at, at + 1, "${A}") for at, each in enumerate(script) if each == "@"]
    filled = with_expansions(script, places, Keys())
    done = subprocess.run(
        ["/bin/sh", "-c", filled], env=os.environ | {"A": "a b"}, capture_output=True, text=True
    )
    assert done.stdout == f"{printed}\n"


def test_the_passwords_of_two_users_crontabs_stay_apart(crontab):
    found = crontab("DB_PASS=one\n@daily /bin/a", user="hr")
    assert list(found.variables) == ["HR_DB_PASS"]


def test_two_passwords_of_one_name_stay_apart(crontab):
    found = crontab("TOKEN=one\n@daily /bin/a\n@daily /bin/b\nTOKEN=two\n@daily /bin/c")
    variables = [each["secrets"]["TOKEN"]["env"] for each in found.jobs.values()]
    assert variables == ["TOKEN", "TOKEN", "TOKEN_2"]


def test_the_command_still_gets_its_password(real, crontab, monkeypatch):
    found = crontab(
        """@yearly printf '[\\%s]' 'pw=a1' "pw=a1" pw=a1 >trace; /bin/true""".replace(
            "trace", f"{real.folder}/trace"
        )
    )
    for name in found.variables:
        monkeypatch.setenv(name, "x y")
    real.client.apply(found.path)
    assert (real.run("printf").status, real.trace()) == ("succeeded", ["[pw=x y]" * 3])


def test_the_summary_counts_all_that_a_review_holds_up(jil):
    summary = jil(f"""
        insert_job: box  job_type: b  {NIGHTLY}
        insert_job: a  box_name: box  command: x
        insert_job: b  box_name: box  command: C:\\x.bat
        insert_job: later  command: x  condition: s(a)
        insert_job: either  command: x  condition: s(box) | s(fine)
        insert_job: fine  command: x  {NIGHTLY}
        insert_job: lost  command: x  condition: s(gone)
        insert_job: manual  command: x
    """).summary
    assert summary.held == [(Reason.WINDOWS, 1, 3), (Reason.ABSENT, 1, 0)]
    assert (summary.active, summary.by_hand, summary.will_not_run) == (2, 1, 5)
