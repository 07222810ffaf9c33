from pathlib import Path

import pytest

from rota.errors import DefinitionError

OFFICE = (Path(__file__).parent / "samples/office.crontab").read_bytes()


def test_a_crontab_becomes_named_and_described_jobs(crontab):
    found = crontab(OFFICE, cron="cronie")
    assert list(found.jobs) == ["backup-day", "fetch_rates", "mail", "backup-check"]
    backup, _, mail, _ = found.jobs.values()
    assert backup["description"] == "Copy the ledger to the vault."
    assert backup["run"] == "cd /srv/ledger && nice -n 10 ./backup.sh --day $(date +%F)"
    assert backup["env"]["REGION"] == "north east"
    assert ("timezone" in backup, mail["timezone"]) == (False, "Europe/Oslo")
    assert "description" not in found.jobs["fetch_rates"]
    assert "# 15 3 * * * /srv/ledger/old-backup.sh" in found.yaml
    assert "add `notify: {to: " in found.said(3)
    assert found.paused == ["backup-check"]


@pytest.mark.parametrize(
    "saved",
    [
        OFFICE.replace(b"\n", b"\r\n"),
        OFFICE.replace(b"\n", b"\r"),
        b"\xef\xbb\xbf" + OFFICE,
        OFFICE.rstrip(),
        OFFICE.replace(b"\n", b"\n \t"),
        OFFICE.replace(b" * * ", "\t*\u00a0*  ".encode()),
    ],
)
def test_it_reads_the_same_however_it_was_saved(crontab, saved):
    assert crontab(saved).document == crontab(OFFICE).document


@pytest.mark.parametrize(
    ("text", "name", "user"),
    [
        ("0 1 * * * root /bin/a\n0 2 * * * deploy /bin/b", "old", "deploy"),
        ("0 1 * * * deploy /bin/b", "/etc/cron.d/app", "deploy"),
        ("# m h dom mon dow user command\n@daily deploy /bin/b", "old", "deploy"),
        ("0 1 * * * deploy /bin/b", "/var/spool/cron/crontabs/ann", None),
        ("0 1 * * * /bin/a\n0 2 * * * deploy /bin/b", "old", None),
        ("0 1 * * * php /srv/b.php", "old", None),
        ("0 1 * * * certbot --renew", "old", None),
    ],
)
def test_the_form_is_detected(crontab, text, name, user):
    assert list(crontab(text, name=name).jobs.values())[-1].get("user") == user


@pytest.mark.parametrize("text", ["@daily deploy /bin/b", "@daily root /bin/a\n@daily /bin/b"])
def test_a_form_in_doubt_is_not_guessed(crontab, text):
    with pytest.raises(DefinitionError, match=r"old:1: .*--form"):
        crontab(text)
    assert next(iter(crontab(text, system=False).jobs.values()))["run"] == text.split("\n")[0][7:]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n0 1 * * fri-mon /bin/a", "not every cron"),
        ("\n0 1 L * * /bin/a", "the last day"),
        ("\n5/10 * * * * /bin/a", "not every cron"),
        ("\n0 0 12 * * * /bin/a", "sixth"),
        ("\n@reboot /bin/a", "rota signal reboot"),
        ("\nRANDOM_DELAY=30\n@daily /bin/a", "RANDOM_DELAY"),
        ("\nCRON_TZ=Europe/Osloo\n@daily /bin/a", "Europe/Oslo"),
    ],
)
def test_changed_timing_is_reported_and_paused(crontab, text, words):
    found = crontab(text.encode())
    assert words in found.said(2)
    assert "# REVIEW, line 2: " in found.yaml
    assert found.paused == ["a"]


@pytest.mark.parametrize("times", ["61 * * * *", "0 0 31 2 *", "@often", "9~3 * * * *"])
def test_an_entry_that_never_fired_keeps_its_job(crontab, times):
    found = crontab(f"{times} /bin/a")
    assert "schedule" not in found.jobs["a"]
    assert times in found.said(1)


def test_a_random_time_is_drawn_once(crontab):
    text = "".join(f"10~20 ~ * * * /bin/a{n}\n" for n in range(40))
    found = crontab(text)
    minutes = {int(job["schedule"]["when"].split()[0]) for job in found.jobs.values()}
    assert len(minutes) > 5 and minutes <= set(range(10, 21))
    assert crontab(text).yaml == found.yaml


def test_no_line_is_dropped_in_silence(crontab):
    found = crontab("export A=1\nA.B=2\nLOGNAME=x\nROTA_DATE=1\n0 1 * *\n@daily %hi\n@daily /bin/a")
    assert [number for number in range(1, 8) if found.said(number)] == [1, 2, 3, 4, 5, 6]
    assert found.jobs["a"]["env"] == {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"}


def test_options_before_a_command_are_not_run(crontab):
    job = crontab("-0 1 * * * root -n -s /bin/a").jobs["a"]
    assert (job["run"], job["schedule"]["overlap"]) == ("/bin/a", "skip")


def test_a_file_with_no_entry_is_refused(crontab):
    with pytest.raises(DefinitionError, match="no job in it"):
        crontab("# nothing yet\nA=1\n")


def test_runs_overlap_and_missed_firings_are_lost_as_under_cron(crontab, virtual):
    virtual.client.apply(crontab("30 * * * * /bin/slow").path)
    for moment in ("08:30", "09:30", "12:45"):
        virtual.jump_to(f"2027-01-04 {moment}")
    states = [virtual.state(run.id) for run in virtual.runs("slow")]
    assert states == ["running", "running", "skipped/missed"]


@pytest.mark.parametrize(
    ("entries", "names"),
    [
        (["1 1 * * * /bin/feed --to eu", "1 1 * * * /bin/feed --to us"], ["feed-eu", "feed-us"]),
        (["@daily cd /a && ./run.sh", "@daily cd /b && ./run.sh"], ["run-a", "run-b"]),
        (["5 6 * * * /bin/a", "5 6 * * sat /bin/a >/log"], ["a-0605", "a-0605-sat"]),
        (["@daily /bin/a", "@daily /bin/a"], ["a", "a-2"]),
        (
            ["@daily /bin/a --password=one", "@hourly /bin/a --password=two"],
            ["a-daily", "a-hourly"],
        ),
    ],
)
def test_entries_of_one_program_get_names_that_tell_them_apart(crontab, entries, names):
    assert list(crontab("\n".join(entries)).jobs) == names


@pytest.mark.parametrize(
    ("options", "zone", "paused"),
    [
        ({}, "Asia/Tokyo", ["a"]),
        ({"zone_is_given": False}, "Asia/Tokyo", []),
        ({"cron": "cronie"}, "Asia/Tokyo", []),
        ({"cron": "debian"}, None, []),
    ],
)
def test_a_zone_of_the_crontab_counts_as_its_cron_has_it(crontab, options, zone, paused):
    found = crontab("CRON_TZ=Asia/Tokyo\n0 2 * * * /bin/a", **options)
    assert (found.jobs["a"].get("timezone"), found.paused) == (zone, paused)
