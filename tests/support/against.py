"""Holds a few jobs against a few rows of a history."""

import textwrap

import rota

WEEK = "2020-01-06", "2020-01-12"  # Monday to Sunday
MONDAY = "2020-01-06", "2020-01-06"
FULL = "job,started,finished,status"


def comparer(tmp_path):
    """In a row, `@06 ` is short for `2020-01-06 `."""

    def compare(jobs, *rows, header="job,started", days=WEEK, zone="UTC", top="", **options):
        jobs = textwrap.indent(textwrap.dedent(jobs), "  ")
        (tmp_path / "jobs.yaml").write_text(f"timezone: {zone}\n{top}\njobs:\n{jobs}")
        (tmp_path / "old.csv").write_text("\n".join([header, *rows]).replace("@", "2020-01-"))
        with rota.connect(tmp_path / "none.db") as client:
            paths = tmp_path / "old.csv", *days, tmp_path / "jobs.yaml"
            return client.rehearse_against(*paths, **options)

    return compare


def listed(found):
    return [(e.kind, e.job, (e.old_date or e.date).day) for e in found.differences]
