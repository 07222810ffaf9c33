"""A checkout to deploy, and a look at what a site holds of its releases."""

import shutil

RELEASE_TABLES = ("releases", "release_contents", "deployments", "pieces", "piece_data")
FIRST = """
locks: {gate: 1}
jobs:
  post: {run: sh post.sh, retries: 1, schedule: {when: "0 22 * * *"}}
  old: {run: x}
  same: {run: x}
"""
SECOND = """
locks: {gate: 1}
jobs:
  post: {run: sh post.sh, retries: 3, schedule: {when: "0 23 * * *"}}
  new: {run: "<b>x</b>"}
  same: {run: x}
"""


def checkout(site, jobs, files=None, *, source="finance", settings=""):
    """It replaces the one that was there."""
    folder = site.folder / source
    shutil.rmtree(folder, ignore_errors=True)
    site.write(f"{source}/_rota.yaml", f"source: {source}\n{settings}")
    site.write(f"{source}/jobs.yaml", jobs)
    for name, text in (files or {}).items():
        site.write(f"{source}/{name}", text)
    return folder


def deploy(site, jobs, version, *, source="finance", **options):
    folder = checkout(site, jobs, {"version": version}, source=source)
    return site.client.deploy(folder, label=version, **options).release.id


def counts(database, tables=RELEASE_TABLES):
    with database.read() as tx:
        return {table: tx.value(f"SELECT count(*) FROM {table}") for table in tables}


def two_releases(site, settings=""):
    folder = checkout(site, FIRST, {"post.sh": "one", "gone.txt": "x"}, settings=settings)
    first = site.client.deploy(folder, label="first").release.id
    folder = checkout(site, SECOND, {"post.sh": "second"}, settings=settings)
    return first, site.client.deploy(folder, label="second").release.id


def current(site, source="finance"):
    return next(each.id for each in site.client.releases(source) if each.current)
