"""Imported jobs, run as real processes."""

import os
import pwd

import pytest

ME = pwd.getpwuid(os.geteuid())


def outcomes(real, found, *names):
    real.client.apply(found.path)
    runs = [real.run(name) for name in names or found.jobs]
    return [(run.return_code, real.log(run.id, "out")) for run in runs]


def test_a_cron_job_has_crons_shell_folder_and_environment(real, crontab, monkeypatch):
    monkeypatch.setenv("OF_THE_NODE", "leaked")
    (home := real.folder / "a home").mkdir()
    found = crontab(
        f"""
        @yearly false; echo went on; exit 3
        @yearly echo "$SHELL $PATH $LOGNAME [$OF_THE_NODE] [$A]"; pwd
        A = ' $HOME # kept '
        HOME={home}
        SHELL=/bin/bash
        @yearly [[ -n $BASH ]] && echo "[$A]"; pwd # a comment
        @yearly (sleep 0.2; echo late) & exit 4
        HOME={home}/gone
        @yearly echo in the wrong folder
        """,
        user=ME.pw_name,
    )
    *ran, (code, printed) = outcomes(real, found)
    assert ran == [
        (3, "went on\n"),
        (0, f"/bin/sh /usr/bin:/bin {ME.pw_name} [] []\n{ME.pw_dir}\n"),
        (0, f"[ $HOME # kept ]\n{home}\n"),
        (4, "late\n"),
    ]
    assert code != 0 and printed == ""


def test_percent_signs_and_braces_mean_what_they_did_under_cron(real, crontab):
    cases = {
        "cat": "",
        "cat%": "",
        "cat%one%%two": "one\n\ntwo\n",
        "cat% one %": " one \n",
        r"cat%5\% \n \\%": "5% \\n \\%\n",
        r"printf '\%s|' 100\% 'a\b'": "100%|a\\b|",
        r"printf '\%s' \\%unread": "\\",
        "cat%${{": "${{\n",
        "cat%${{ date }}%'${{ }}'": "${{ date }}\n'${{ }}'\n",
        "echo '${{ date }}' \"$A\"": "${{ date }} ${{ 1 + 1 }}\n",
    }
    text = "A=${{ 1 + 1 }}\n" + "".join(f"@yearly {command}\n" for command in cases)
    assert outcomes(real, crontab(text)) == [(0, printed) for printed in cases.values()]


@pytest.mark.parametrize(("arrow", "kept"), [("", "old\n"), (">>", "old\n"), (">", "")])
def test_an_autosys_job_has_its_profile_variables_and_files(real, jil, arrow, kept):
    real.write("profile", "FROM=profile\n")
    real.write("in put", "given\n")
    out = real.write("say.out", "old\n")
    found = jil(
        f"""
        insert_global: DESK  value: rates
        insert_job: say
        command: false; cat; echo $FROM $A $$DESK 10\\:30 '${{{{ date }}}}'; exit 2
        envvars: A="x, y", B=2
        profile: {real.folder}/profile
        std_in_file: {real.folder}/in put
        std_out_file: {arrow}{real.folder}/$AUTO_JOB_NAME.out
        max_exit_success: 2
        """
    )
    real.client.apply(found.path)
    assert real.run("say").status == "succeeded"
    assert out.read_text() == kept + "given\nprofile x, y rates 10:30 ${{ date }}\n"


def test_a_box_waits_for_its_file_and_then_runs_in_order(real, jil):
    found = jil(
        f"""
        insert_job: box  job_type: b
        insert_job: second  box_name: box  condition: s(first)  command: echo 2 >> trace
        insert_job: first  box_name: box  condition: s(file)  command: cat feed >> trace
        insert_job: file  job_type: ft  box_name: box  watch_file: {real.folder}/fee*
        """
    )
    real.client.apply(found.path)
    run = real.start("box")
    real.write("draft", "1\n").rename(real.folder / "feed")
    assert real.client.wait(run, 60).status == "succeeded"
    assert real.trace() == ["1", "2"]


def test_the_command_keeps_yaml_and_notes_apart(real):
    text = "MAILTO=\x1b[2J\n@daily deploy /bin/bår\n".encode("cp1252")
    (real.folder / "old").write_bytes(text)
    assert "old:2: this is not utf-8" in real.rota("import", "crontab", "old", code=2).stderr
    options = ("--encoding", "cp1252", "--form", "system", "--prefix", "web-")
    with (real.folder / "old").open("rb") as given:
        env = real.env | {"TZ": "Asia/Tokyo", "PYTHONIOENCODING": "ascii"}
        done = real.rota("import", "crontab", "-", *options, stdin=given, env=env)
    assert "<stdin>:1: MAILTO=\\x1b[2J" in done.stderr
    assert done.stderr.endswith("Imported 1 job: 1 active, 0 will not run until reviewed.\n")
    assert "timezone: Asia/Tokyo" in done.stdout
    real.define(done.stdout)
    assert [job.name for job in real.client.jobs()] == ["web-bår"]
