"""How reading and comparing a history grow. Run it with `python -m bench.histories`."""

import tempfile
import time
from pathlib import Path

import rota
from rota.definitions.histories.reading import read_history

DAY = "2027-01-04"


def _clock(n, later=0):
    second = n * 7 % 80_000 + later
    return f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"


def table(jobs):
    rows = (f"J{n},{DAY} {_clock(n)},{DAY} {_clock(n, 5)},Ended OK\n" for n in range(jobs))
    return "Job Name,Start Time,End Time,Status\n" + "".join(rows)


def report(jobs):
    parts = ["Job Name  Last Start  Last End  ST/Ex Run/Ntry Pri/Xit\n"]
    for n in range(jobs):
        start, end = f"01/04/2027 {_clock(n)}", f"01/04/2027 {_clock(n, 5)}"
        parts.append(f"J{n:<60} {start}  {end}  SU    197/1    0\n\n")
        for status, moment in (("STARTING", start), ("RUNNING", start), ("SUCCESS", end)):
            parts.append(f"  {status:<15} {moment}    1  PD  {moment}   etl1\n")
    return "".join(parts)


def definitions(jobs):
    """Of ten jobs, eight follow the one before, and the last is a day late."""

    def keys(n):
        if 0 < n % 10 < 9:
            return f"after: J{n - 1}"
        hour, minute, _ = map(int, _clock(n).split(":"))
        return f"schedule: '{minute} {hour} * * {'tue' if n % 10 else '*'}'"

    lines = (f"  J{n}: {{{keys(n)}, expect: 5s, run: ./load.sh}}\n" for n in range(jobs))
    return "jobs:\n" + "".join(lines)


def _timed(work, *arguments):
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def _compare(jobs):
    with tempfile.TemporaryDirectory() as folder, rota.connect(Path(folder, "no.db")) as client:
        path, old = Path(folder, "jobs.yaml"), Path(folder, "old.csv")
        path.write_text(definitions(jobs))
        old.write_text(table(jobs))
        _, alone = _timed(client.rehearse, DAY, DAY, path)
        found, spent = _timed(client.rehearse_against, old, DAY, DAY, path)
    return f"{spent:6.2f} s, {len(found.differences):,} differences; rehearsing alone {alone:.2f} s"


if __name__ == "__main__":
    for name, make in (("Reading CSV", table), ("Reading autorep -d", report)):
        for jobs in (5_000, 50_000):
            found, spent = _timed(read_history, Path(name), make(jobs))
            print(f"{name:<20}{len(found.rows):>7,} jobs {spent:6.2f} s")
    _compare(10)  # so that neither size pays for imports
    for jobs in (500, 5_000):
        print(f"{'Comparing':<20}{jobs:>7,} jobs {_compare(jobs)}")
