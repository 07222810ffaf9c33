import json
import textwrap

import pytest

from rota.definitions.checks.all_checks import check
from rota.definitions.loading import load


@pytest.fixture
def read(tmp_path):
    """A calendar's days, or else its first problem. Its warnings are left in `read.warnings`."""

    def read(keys, data=None, name="days.csv", beside=""):
        if data is not None:
            (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
            keys = f"file: {name}, {keys}"
        (tmp_path / "c.yaml").write_text(f"calendars: {{c: {{{keys}}}}}\n{beside}")
        bundle = load([tmp_path / "c.yaml"])
        read.warnings = "\n".join(map(str, bundle.warnings))
        if bundle.problems:
            return str(bundle.problems[0])
        # As a node has it.
        spec = bundle.entries["calendar", "c"].spec
        return spec.model_validate_json(spec.stored()).days

    return read


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Saves texts, by their paths, in a working folder of the test's own."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")

    return write


class Loaded:
    def __init__(self, bundle):
        self.bundle = bundle
        self.problems = [str(each) for each in check(bundle, {})]
        self.warnings = [str(each) for each in bundle.warnings]

    def stored(self):
        return {key: entry.spec.stored() for key, entry in self.bundle.entries.items()}

    def job(self, name):
        keys = json.loads(self.stored()["job", name])
        del keys["folder"]
        return keys


@pytest.fixture
def estate(write):
    """Loads and checks a `_rota.yaml`, unless that is None, a `jobs.yaml` and any other files."""

    def estate(settings, jobs, others=None, **options):
        write({"jobs.yaml": jobs} | (others or {}) | ({"_rota.yaml": settings} if settings else {}))
        return Loaded(load(["."], **options))

    return estate
