"""A virtual site with a folder that files arrive in."""

import os
from pathlib import Path

import pytest

# For a test of what a node sees or decides, to which the database makes no difference.
on_sqlite = pytest.mark.parametrize("url", ["sqlite"], indirect=True)


def put(site, *names, text="x"):
    """Each is younger than the one before, as far as its time of change goes."""
    for name in names:
        path = site.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        site.files_put = getattr(site, "files_put", 0) + 1
        os.utime(path, (0, 1_700_000_000 + site.files_put))


def watch(site, keys="", *, job="take", pattern="in/*.csv", more="", others=""):
    (site.folder / "in").mkdir(exist_ok=True)
    return site.define(f"""
        jobs:
          {job}:
            params: {{file: string}}
            schedule: {{each_file: "{pattern}", param: file, stable: 1s, {keys}}}
            run: x
            {more}
          {others}
    """)


def names(runs):
    return [Path(run.params["file"]).name for run in runs if "file" in run.params]


def taken(site, decide=lambda run: 0, seconds=3):
    """The names of the files that run within the next seconds."""
    site.pass_time(seconds)
    return names(site.drive(decide))


def restart(site):
    for engine in site.engines:
        engine.leave()
    site.engines.clear()
    return site.add_node()


def problem(site, schedule="take"):
    return site.client.get_schedule(schedule).error


def told(site, kind):
    return len(list(site.client.events(types=[kind])))


def why(site, *subject):
    return " | ".join(
        f"{fact.text} {fact.remedy or ''}" for fact in site.client.why(*subject).facts
    )
