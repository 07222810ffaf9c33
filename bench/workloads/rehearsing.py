"""Rehearsing a month of daily jobs whose times and lengths are scattered."""

import random
import tempfile
import time
from pathlib import Path

from bench import BenchError
from rota.testing import rehearse

_DAYS = 31


def month(rig):
    full = rig.size(1000)
    _month(1)  # so that neither size pays for imports
    return {"tenth": _month(max(1, full // 10)), "full": _month(full)}


def _month(count):
    chance = random.Random(0)
    jobs = "".join(
        f"  feed-{n}: {{schedule: '{chance.randrange(60)} {chance.randrange(24)} * * *', "
        f"expect: {chance.randrange(10, 3600)}s, run: ./load.sh}}\n"
        for n in range(count)
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "jobs.yaml")
        path.write_text(f"timezone: Europe/London\njobs:\n{jobs}")
        began = time.process_time()
        found = rehearse(path, "2027-05-01", f"2027-05-{_DAYS}")
        spent = time.process_time() - began
    if not found.ok or len(found.runs) != _DAYS * count:
        raise BenchError(f"{len(found.runs):,} runs were rehearsed, not {_DAYS * count:,}")
    return {"Jobs": count, "Runs": len(found.runs), "CPU, s": spent}
