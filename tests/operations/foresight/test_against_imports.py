"""A whole estate is imported, and held against the history that its old scheduler would have."""

import io
from datetime import date, timedelta
from functools import partial

import pytest

import rota
from bench import old_estates
from rota.definitions.importers.controlm.controlm import import_controlm
from rota.definitions.importers.jil.jil import import_jil
from rota.definitions.importers.layout import lay_out
from rota.definitions.importers.source import read_source

from support.old_histories import SYSTEMS, autosys_history, controlm_history

FRIDAY = date(2027, 1, 29)  # the month's last working day
DAYS = [FRIDAY + timedelta(n) for n in range(4)]
CONTROLM = partial(import_controlm, new_day="07:00", today=FRIDAY, pools=old_estates.POOLS)


@pytest.mark.parametrize(
    ("export", "importer", "model"),
    [
        (old_estates.controlm_xml, CONTROLM, controlm_history),
        (old_estates.jil, import_jil, autosys_history),
    ],
    ids=["controlm", "autosys"],
)
def test_only_the_paused_jobs_differ(tmp_path, export, importer, model):
    files = enumerate(export(len(SYSTEMS)))
    source = read_source((f"old{n}", io.BytesIO(text.encode())) for n, text in files)
    imported = lay_out(importer(source, "Europe/London"), source)
    (jobs := tmp_path / "jobs.yaml").write_text(imported.files[""])
    (old := tmp_path / "old.txt").write_text(history := model(DAYS))
    with rota.connect(tmp_path / "none.db") as client:
        found = client.rehearse_against(old, DAYS[0], DAYS[-1], jobs)
    lines = list(enumerate(history.splitlines(), 1))[1:]
    paused = [number for number, line in lines if "_SEND" in line]
    assert imported.summary.will_not_run == len(SYSTEMS)
    assert [e for e in found.differences if e.kind != "missing" or "_SEND" not in e.job] == []
    assert sorted(each.line for each in found.differences) == paused
    of_folders = sum(line.split(",")[0] in SYSTEMS or "_LOADS " in line for _, line in lines)
    assert found.agreed == len(lines) - len(paused) - of_folders
