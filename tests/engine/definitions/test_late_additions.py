"""A job that is added after its time, on a night on which other work needs it."""

import pytest

LOADS = """
jobs:
  load-${{ matrix.r }}: {matrix: {r: REGIONS}, schedule: "0 9 * * *", run: [x, "${{ matrix.r }}"]}
  post: {run: x, after: [{job: "load-${{ matrix.r }}", matrix: {r: REGIONS}}]}
"""


@pytest.mark.parametrize("remedy", ["start", "bypass"])
def test_it_is_told_beforehand_is_to_repair_and_can_be_mended(site, remedy):
    site.define(LOADS.replace("REGIONS", "[n]"))
    site.jump_to("2027-01-04 09:01")
    file = site.write("jobs.yaml", LOADS.replace("REGIONS", "[n, w]"))
    told = [
        site.client.compare("2027-01-04", "2027-01-05", file).warnings,
        site.client.apply(file, dry_run=True).warnings,
        site.client.apply(file).warnings,
    ]
    assert [sum("rota start load-w@2027-01-04" in each for each in its) for its in told] == [1] * 3
    assert [(run.job, run.reason) for run in site.client.status().trouble] == [("load-w", "missed")]
    getattr(site.client, remedy)("load-w@2027-01-04", reason="new region")
    assert site.drive()[-1].job == "post"
    assert site.client.status().trouble == []


@pytest.mark.parametrize("when", ["2027-01-04 08:59", "2027-01-04 09:01"])
def test_nothing_is_missed_before_its_time_or_once_the_night_is_done(site, when):
    site.define(LOADS.replace("REGIONS", "[n]"))
    site.jump_to(when)
    site.drive()
    assert site.define(LOADS.replace("REGIONS", "[n, w]")).warnings == []
    assert site.runs("load-w") == []
