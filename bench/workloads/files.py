"""`each_file`: files that arrive in a burst, and a folder full of old ones."""

import time

from bench import BenchError
from bench.measuring import until
from bench.processes import megabytes, percent_of_a_core
from bench.sites import calling


def arriving(rig):
    count = rig.size(10_000)
    return {
        "Files": count,
        **_burst(rig, count, "queue", "In turn"),
        **_burst(rig, count, "allow", "Side by side"),
    }


def _burst(rig, count, overlap, title):
    """From when the last file has been written. That includes the wait until it is stable."""
    with rig.site(job="take") as site:
        folder = _watch(site, overlap=overlap)
        with site.serving():
            site.run("nothing")
            _write(folder, "new", count)
            began = time.perf_counter()
            until(lambda: site.client.count(job="take") >= count, "the runs", pause=0.25)
            made = time.perf_counter() - began
            until(lambda: site.succeeded() >= count, "the runs' ends", pause=0.25)
            done = time.perf_counter() - began
        _require_one_each(site, count)
    return {f"{title}: runs made, s": made, f"{title}: all done, s": done}


def idling(rig):
    count = rig.size(100_000)
    with rig.site(job="take") as site:
        _write(site.folder / "in", "old", count)
        time.sleep(0.05)  # so that the last of them is plainly older than the schedule
        folder = _watch(site, existing="ignore")
        began = time.perf_counter()
        with site.serving() as node:
            until(lambda: site.value("SELECT surveyed FROM file_watches"), "a look", pause=0.25)
            figures = {"Old files": count, "First look, s": time.perf_counter() - began}
            figures["% of a core"] = percent_of_a_core(node.pid, rig.seconds(60))
            figures["PSS, MB"] = megabytes(node.pid)
            began = time.perf_counter()
            _write(folder, "new", 1)
            until(site.succeeded, "the new file's run", pause=0.05)
            figures["A new file is done, s"] = time.perf_counter() - began
        _require_one_each(site, 1)
    return figures


def _watch(site, **keys):
    (folder := site.folder / "in").mkdir(exist_ok=True)
    schedule = {"each_file": "in/*.csv", "param": "file", "stable": "1s", **keys}
    job = calling("take", params={"file": "string"}, schedule=schedule)
    site.apply("files", jobs={"take": job, "report": calling("nothing", after=["take"])})
    return folder


def _write(folder, prefix, count):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{prefix}-{number}.csv").touch()


def _require_one_each(site, count):
    made = site.client.count(job="take")
    distinct = site.value("SELECT count(DISTINCT params) FROM runs WHERE job = 'take'")
    if (made, distinct) != (count, count):
        raise BenchError(f"{count:,} files made {made:,} runs, of {distinct:,} files")
