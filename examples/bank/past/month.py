"""The ordinary days: what arrives on each, what went wrong on some, and what people did."""

from typing import NamedTuple

from past import releases

NETWORKS = ("visa", "mastercard", "amex")


class Incident(NamedTuple):
    days_ago: int
    work: str  # a job, or "JOB ENTITY"
    error: str
    repaired_at: str
    repair: str  # the operator's reason
    by_hand: bool = False  # It was set OK, and not rerun.


INCIDENTS = (
    Incident(
        27, "extract-loans", "the loans system refused the login", "22:05", "password renewed"
    ),
    Incident(24, "price-equities", "grid engine 4 ran out of memory", "03:40", "grid restarted"),
    Incident(22, "post-entity US", "the period is locked", "00:40", "finance opened the period"),
    Incident(18, "nostro-usd", "no statement came", "00:50", "matched by hand", by_hand=True),
    Incident(15, "book-sepa", "the payment hub closed the connection", "23:40", "the hub is back"),
    Incident(12, "fx-rates", "the provider answered 503", "19:30", "the provider is back"),
    Incident(9, "warehouse-load-cards", "the tablespace is full", "02:10", "space added"),
    Incident(6, "card-clear-visa", "the file has no trailer record", "06:45", "file sent again"),
    Incident(4, "limits-fx", "no limit for a new book", "02:30", "checked by risk", by_hand=True),
    Incident(3, "price-credit", "no recovery rate for 3 issuers", "00:45", "rates entered"),
    Incident(1, "validate-savings", "12 accounts have no branch", "22:20", "branches filled in"),
)


def arrange(site, days):
    """Put on the site's agenda all that happens in its `days`, but for the last night."""
    releases.deploy(site, releases.TEAMS, days, "v1.0", "Move the batch to Rota")
    for release in releases.RELEASES:
        if release.days_ago < days:
            site.at(site.date(release.days_ago), "15:00", _deploy, site, release)
    for days_ago in range(days):
        date = site.date(days_ago)
        site.at(date, "11:00", _answer_questions, site, "day-shift", "agreed with finance")
        if days_ago > 0:
            site.at(date, "22:20", site.deliver, card_files(date, NETWORKS))
            site.at(date, "23:10", site.client("treasury").signal, "treasury-sign-off", date)
    for incident in INCIDENTS:
        if incident.days_ago < days:
            date = site.date(incident.days_ago)
            site.at(date, "17:00", site.runner.faults.update, {incident.work: incident.error})
            site.at(date, incident.repaired_at, _repair, site, incident)
    if days > 8:
        date, desk = site.date(8), site.client("payments-desk")
        site.at(date, "16:00", desk.skip, f"marketing-extract@{date}", "marketing's server is down")


def card_files(date, networks):
    return [f"{network}-{date}.csv" for network in networks]


def _deploy(site, release):
    releases.deploy(site, [release.team], release.days_ago, release.label, release.reason)


def _answer_questions(site, actor, reason):
    operator = site.client(actor)
    for run in operator.status().questions:
        operator.answer(run, True, reason)


def _repair(site, incident):
    site.look_at_deadlines()
    del site.runner.faults[incident.work]
    _answer_questions(site, "night-shift", incident.repair)
    operator = site.client("night-shift")
    for run in operator.status().trouble:
        if incident.by_hand:
            operator.set_ok(run, incident.repair)
        else:
            operator.rerun(run, incident.repair)
        operator.note(f"{run.job}@{run.date}", f"Cause: {incident.error}. Fix: {incident.repair}.")
