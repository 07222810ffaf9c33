import io
import re
import textwrap
from datetime import UTC, date, datetime
from functools import partial

import pytest
import yaml

from rota.definitions.importers.controlm.controlm import import_controlm
from rota.definitions.importers.cron.crontab import import_crontab
from rota.definitions.importers.jil.jil import import_jil
from rota.definitions.importers.layout import lay_out
from rota.definitions.importers.source import read_source

from support.virtual import VirtualSite, instant


class Result:
    """An import that has passed `rota check`."""

    def __init__(self, imported, site):
        self.yaml, self.summary, self._site = imported.files[""], imported.summary, site
        self.notes, self.variables = [note for _, note in imported.notes], imported.variables
        (path := site.folder / "imported.yaml").write_text(self.yaml, encoding="utf-8")
        site.client.check(path)
        self.document = yaml.load(re.sub(r"\bon:", '"on":', self.yaml), yaml.CSafeLoader)
        self.jobs, self.path = self.document["jobs"], path
        self.paused = [
            name for name, job in self.jobs.items() if "paused" in job.get("schedule", job)
        ]

    def said(self, line):
        return "\n".join(note.text for note in self.notes if note.line == line)

    @property
    def doubts(self):
        return "\n".join(note.text for note in self.notes if note.reason)

    def play(self, until, fails=(), step=3600):
        """From Monday the 4th at 08:00. Each run is `DAY HH:MM JOB DATE`, and takes no time."""
        site, seen = self._site, []
        site.client.apply(self.path)
        while site.now < instant(f"2027-01-{until}"):
            site.jump(step)
            now = f"{datetime.fromtimestamp(site.now, UTC):%d %H:%M}"
            ran = site.drive(lambda run, now=now: {f"{now} {run.job}", run.job} & {*fails} != set())
            seen += [f"{now} {run.job} {str(run.date)[-2:]}" for run in ran]
        return seen


@pytest.fixture
def virtual(tmp_path):
    made = VirtualSite(str(tmp_path / "virtual.db"), tmp_path)
    yield made
    made.database.close()


def source_of(*texts, name="old"):
    saved = (t if isinstance(t, bytes) else textwrap.dedent(t).lstrip("\n").encode() for t in texts)
    return read_source((f"{name}{n or ''}", io.BytesIO(data)) for n, data in enumerate(saved))


def importing(importer, site):
    def run(*texts, name="old", as_estate=False, **options):
        source = source_of(*texts, name=name)
        imported = lay_out(
            importer(source, "UTC", **options), source, "batch" if as_estate else None
        )
        return imported if as_estate else Result(imported, site)

    return run


@pytest.fixture
def controlm(virtual):
    return importing(partial(import_controlm, new_day="07:00", today=date(2027, 1, 4)), virtual)


@pytest.fixture
def crontab(virtual):
    return importing(import_crontab, virtual)


@pytest.fixture
def jil(virtual):
    return importing(import_jil, virtual)
