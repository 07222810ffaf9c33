"""One job with a schedule for each of many customers."""

import json

from rota.store import job_dates
from rota.store.job_dates import Search

from support.dates import MON, TUE, day, notes, play, play_until, trouble


def define(site, job="bill", hour=9, **first):
    schedules = {f"c{n}": {"job": job, "when": f"0 {hour} * * *"} for n in range(40)}
    schedules["c0"] |= first
    jobs = {job: {"run": "x"}, "total": {"after": job, "run": "y"}}
    return site.define(json.dumps({"jobs": jobs, "schedules": schedules}))


def test_each_fires_once_a_date_and_what_follows_waits_for_them_all(site):
    define(site)
    assert play_until(site, f"{MON} 09:00") == ["bill@04"] * 40 + ["total@04"]
    define(site, hour=18)
    assert play_until(site, f"{MON} 18:00") == []
    assert len(play_until(site, f"{TUE} 18:00")) == 41


def test_one_failure_among_them_is_the_dates_until_it_is_rerun(site):
    define(site, when="0 8 * * *")
    play_until(site, f"{MON} 08:00", "bill")
    play_until(site, f"{MON} 09:00")
    assert day(site, MON) == {"bill": "failed", "total": "expected"}
    site.client.rerun(f"bill@{MON}")
    assert play(site) == ["bill@04", "total@04"]


def test_a_firing_that_is_lost_among_them_stays_to_repair(site):
    define(site, when="30 9 * * *", missed="skip")
    site.jump_to(f"{MON} 09:00")
    play_until(site, f"{MON} 10:00")
    assert (len(notes(site, "run.dropped")), trouble(site)) == (1, ["bill@04"])


def test_the_row_of_their_date_does_not_grow_with_them(site):
    define(site)
    play_until(site, f"{MON} 09:00")
    with site.database.read() as tx:
        assert len(tx.value("SELECT details FROM job_dates WHERE job = 'bill'")) < 300
        (record,) = job_dates.find(tx, Search(["bill"], MON)).values()
        assert [each.status for each in record.firings.values()] == ["succeeded"] * 40
