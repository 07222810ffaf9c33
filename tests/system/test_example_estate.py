"""The example's pipeline, against a real server that never sees the checkout's path."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.real import ROOT


def test_the_pipeline_checks_plans_and_deploys_and_stops_at_a_mistake(real):
    server = real.spawn("serve", "--port", 0, stderr=subprocess.PIPE, text=True)
    url = next(found[1] for line in server.stderr if (found := re.search(r"are at (\S+)", line)))
    env = real.env | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "ROTA_DB": url,
        "ROTA_TOKEN": real.client.create_token("ci", "admin").secret,
    }

    def pipeline(environment, label, edit=("", "")):
        checkout = shutil.copytree(ROOT / "examples/estate", real.folder / label)
        jobs = checkout / "claims/jobs.yaml"
        jobs.write_text(jobs.read_text().replace(*edit))
        command = ["sh", checkout / "pipeline.sh", environment, label]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=150)
        shutil.rmtree(checkout)
        return done.returncode, done.stdout + done.stderr

    def current():
        return {each.source: each.label for each in real.client.releases() if each.current}

    status, told = pipeline("test", "first")
    assert (status, re.findall(r"warning: \S+:\d", told)) == (0, []), told
    assert len(real.client.jobs()) == 30
    status, told = pipeline("test", "second", ("0 6 * * mon", "0 7 * * mon"))
    assert (status, "moved" in told, "finance in test is current already" in told) == (
        0,
        True,
        True,
    )
    status, told = pipeline("test", "third", ("fx-rates]", "fx-rate]"))
    assert (status, "claims/jobs.yaml:" in told, "Did you mean" in told) == (2, True, True)
    assert current() == {"finance": "second", "claims": "second"}

    run = real.client.submit("trial-balance", date="2026-01-05")
    real.client.waive("trial-balance@2026-01-05", "ledger-closed", "a test")
    assert real.client.wait(run, 60).status == "succeeded"
    assert b"ledger-test" in b"".join(real.client.artifact(run, "trial-balance-2026-01-05.csv"))
