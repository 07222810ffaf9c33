import json
import subprocess

from faults.small_disk import SmallDisk
from faults.soak import OF_DATABASE, OF_NODES, Soak
from support.real import ROTA, until


def test_every_guarantee_holds_through_each_kind_of_fault(tmp_path):
    soak = Soak(tmp_path)
    assert soak.play(8) == []
    assert set(soak.faults) == {*OF_NODES, *OF_DATABASE}
    assert len(soak.seen.bodies) > 100 and soak.seen.of(None, "node.lost")


def test_a_full_disk_under_sqlite_refuses_new_work_and_loses_no_outcome(real):
    (folder := real.folder / "disk").mkdir()
    script = "echo begun >> trace; until [ -e go ]; do sleep 0.05; done; echo ended >> trace"
    jobs = real.write("jobs.yaml", f"jobs: {{pay: {{run: '{script}'}}}}")
    with SmallDisk(folder, 16) as disk, (real.folder / "log").open("w") as log:
        rota, db = [*disk.enter, *ROTA], ["--db", folder / "rota.db"]

        def ask(*words):
            return subprocess.run([*rota, *words, *db], capture_output=True, text=True, timeout=90)

        real.processes.append(subprocess.Popen([*rota, "serve", "--no-web", jobs, *db], stderr=log))
        until(lambda: ask("submit", "pay").returncode == 0)
        until(real.trace)
        disk.fill()
        refused = ask("submit", "pay")
        assert refused.returncode == 2 and "disk is full" in refused.stderr
        real.write("go", "")
        until(lambda: "ended" in real.trace() and "disk is full" in "".join(real.trace("log")))
        disk.clear()
        assert ask("wait", "1").returncode == 0
        assert len(json.loads(ask("runs", "--json").stdout)) == 1
    assert real.trace() == ["begun", "ended"]
