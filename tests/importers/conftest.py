import io
import textwrap

import pytest
import yaml

from rota.definitions.importers.cron.crontab import import_crontab
from rota.definitions.importers.jil.jil import import_jil
from rota.definitions.importers.source import read_source

from support.virtual import VirtualSite


class Result:
    """An import that has passed `rota check`."""

    def __init__(self, imported, site):
        self.yaml, self.notes = imported.yaml, imported.notes
        (path := site.folder / "imported.yaml").write_text(self.yaml, encoding="utf-8")
        site.client.check(path)
        self.document = yaml.load(self.yaml, yaml.CSafeLoader)
        self.jobs, self.path = self.document["jobs"], path
        self.paused = [
            name for name, job in self.jobs.items() if "paused" in job.get("schedule", ())
        ]

    def said(self, line):
        return "\n".join(note.text for note in self.notes if note.line == line)


@pytest.fixture
def virtual(tmp_path):
    made = VirtualSite(str(tmp_path / "virtual.db"), tmp_path)
    yield made
    made.database.close()


def importing(importer, site):
    def run(text, name="old", **options):
        data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        return Result(importer(read_source(io.BytesIO(data), name), "UTC", **options), site)

    return run


@pytest.fixture
def crontab(virtual):
    return importing(import_crontab, virtual)


@pytest.fixture
def jil(virtual):
    return importing(import_jil, virtual)
