import json
import shutil
import subprocess
import sys

from support.real import ROOT


def test_separate_runs_merge_and_fill_the_page(tmp_path):
    results, page = tmp_path / "results.json", tmp_path / "speed.md"
    shutil.copy(ROOT / "bench/results.md", page)
    before = page.read_text(encoding="utf-8")
    tiny = ["--scale", "0.002", "--rounds", "3", "--disk", tmp_path, "--results", results]
    for names in (["drain", "--only", "rota-sqlite"], ["apply", "page", "--page", page]):
        subprocess.run([sys.executable, "-m", "bench", *names, *tiny], cwd=ROOT, check=True)

    stored = json.loads(results.read_text())
    assert {name: list(cases) for name, cases in stored.items()} == {
        "drain": ["rota-sqlite"],
        "apply": ["rota"],
    }
    drain = stored["drain"]["rota-sqlite"]
    _, middle, _ = sorted(each["Drained a second"] for each in drain["rounds"])
    assert drain["figures"]["Drained a second"] == middle
    text = page.read_text(encoding="utf-8")
    assert "| Jobs | 60 |" in text
    assert "| Apply again: writes | 0 |  |  | ≤ 0 | met |" in text
    assert "against Oban, a second |  |  |  | ≥ 1 | not measured |" in text
    assert (
        text.partition("## `latency`")[2][:1000] == before.partition("## `latency`")[2][:1000] != ""
    )
    assert sorted(each.name for each in tmp_path.iterdir()) == ["results.json", "speed.md"]
