"""A checkout to deploy, and a look at what a site holds of its releases."""

import shutil

RELEASE_TABLES = ("releases", "release_contents", "deployments", "pieces", "piece_data")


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
