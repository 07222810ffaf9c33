"""The estate as it was on earlier days. The folders in the repository are the latest release."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ESTATE = Path(__file__).parent.parent
TEAMS = ("finance", "payments", "risk")


class Release(NamedTuple):
    """A change to one file. With no `before` and `after`, the release added the file."""

    days_ago: int
    label: str
    reason: str
    file: str
    before: str = ""
    after: str = ""

    @property
    def team(self):
        return self.file.partition("/")[0]


RELEASES = (
    Release(
        days_ago=20,
        label="v1.1",
        reason="Search each night's payments for money laundering",
        file="risk/crime/laundering.yaml",
    ),
    Release(
        days_ago=11,
        label="v1.1",
        reason="Try the rates provider more often before waking anyone",
        file="finance/ledger/daily.yaml",
        before="retries: 1",
        after="retries: 3",
    ),
    Release(
        days_ago=0,
        label="v1.1",
        reason="Reconcile the Swiss franc account too",
        file="payments/clearing/jobs.yaml",
        before="[eur, jpy, usd]",
        after="[chf, eur, jpy, usd]",
    ),
)


def deploy(site, teams, days_ago, label, reason):
    """Deploy these teams' folders as they were on that day, moved to the site's zone and inbox."""
    with TemporaryDirectory() as temporary:
        copy = Path(temporary)
        for team in teams:
            shutil.copytree(ESTATE / team, copy / team)
            _replace(copy / team / "_rota.yaml", "Europe/London", site.zone.key)
        if "payments" in teams:
            _replace(copy / "payments/_rota.yaml", "/srv/payments/in", json.dumps(str(site.inbox)))
        for release in RELEASES:
            if release.team in teams and release.days_ago < days_ago:
                _undo(release, copy / release.file)
        folders = [copy / team for team in teams]
        site.client("pipeline").deploy(*folders, label=label, reason=reason)
    site.runner.read_durations()


def _undo(release, path):
    if release.after:
        _replace(path, release.after, release.before)
    else:
        path.unlink()


def _replace(path, old, new):
    text = path.read_text(encoding="utf-8")
    if text.count(old) != 1:
        raise ValueError(f"{path.name} should hold {old!r} exactly once")
    path.write_text(text.replace(old, new), encoding="utf-8")
