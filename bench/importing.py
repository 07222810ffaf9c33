"""How imports grow with the number of jobs. Run it with `python bench/importing.py`."""

import io
import time

from rota.definitions.importers.cron.crontab import import_crontab
from rota.definitions.importers.jil.jil import import_jil
from rota.definitions.importers.source import read_source

TIMED = 'date_conditions: 1\ndays_of_week: all\nstart_times: "02:00"\n'


def crontab(jobs):
    return "".join(f"# Feed {n}\n{n % 60} {n % 24} * * * /srv/feed.sh {n}\n" for n in range(jobs))


def jil(jobs, box_size):
    """Each box follows the box before it, and each job the job before it."""
    parts = []
    for n in range(jobs):
        place = n % box_size
        parts.append(f"insert_job: J{n}  job_type: {'CMD' if place else 'BOX'}\n")
        if place:
            parts.append(
                f"box_name: J{n - place}\ncommand: /srv/feed.sh {n}\nmachine: etl{n % 9}\n"
            )
            parts.append(f"owner: batch\nalarm_if_fail: 1\nstd_out_file: /log/J{n}.out\n")
            parts.append(f"condition: s(J{n - 1})\n" * (place > 1))
        else:
            parts.append(f"condition: s(J{n - box_size})\n" if n else TIMED)
    return "".join(parts)


CASES = {
    "a crontab": (import_crontab, crontab),
    "JIL, boxes of 20": (import_jil, lambda jobs: jil(jobs, 20)),
    "JIL, one box": (import_jil, lambda jobs: jil(jobs, jobs)),
}

if __name__ == "__main__":
    for name, (importer, make) in CASES.items():
        for jobs in (2_000, 20_000):
            data, timings = make(jobs).encode(), []
            for _ in range(3):
                began = time.process_time()
                importer(read_source(io.BytesIO(data), name), "UTC")
                timings.append(time.process_time() - began)
            print(f"{name:<18}{jobs:>7,} jobs {min(timings):6.2f} s")
