"""A list that is cut says so, and the command that it names gives the rest."""

import re
import shlex

import pytest
from click.testing import CliRunner

from rota.cli.main import rota

from support.virtual import VirtualSite


@pytest.fixture
def site(tmp_path):
    made = VirtualSite(str(tmp_path / "rota.db"), tmp_path)
    yield made
    made.database.close()


def typed(site, line):
    done = CliRunner().invoke(rota, ["--db", str(site.folder / "rota.db"), *shlex.split(line)])
    assert done.exit_code == 0, done.output
    return done


def test_each_cut_list_of_status_names_a_command_that_lists_it_whole(site):
    site.define("""
        jobs:
          post: {run: x}
          ask: {steps: [{name: approve, ask: Go?}]}
          late: {run: x, wait_for: {signal: fx}, deadline: "09:00"}
        """)
    for _ in range(35):
        site.end(site.start("post"), 1)
    for _ in range(7):
        site.client.add_schedule("post", when="0 9 * * *")
    site.client.submit_many("ask", [{}] * 101)
    site.client.submit_many("late", [{}] * 52)
    site.settle()
    shown = typed(site, "status").stdout
    cuts = re.findall(r"of (\d+) are shown; `rota (.+)` has the rest", shown)
    assert [int(total) for total, _ in cuts] == [101, 35, 52, 153, 7]
    assert "35 to repair" in shown
    for total, line in cuts:
        whole = typed(site, line)
        assert (len(whole.stdout.splitlines()), whole.stderr) == (int(total) + 1, "")


@pytest.mark.parametrize("command", ["runs", "runs --json", "events", "events --json"])
def test_a_limit_that_cuts_says_so_apart_from_the_output(site, command):
    site.define("jobs: {post: {run: x}}")
    site.client.submit_many("post", [{}] * 3)
    assert "These are the" in typed(site, f"{command} --limit 2").stderr
    assert typed(site, f"{command} --limit 100").stderr == ""


def test_a_search_may_reach_to_the_first_and_the_last_year(site):
    site.define("jobs: {post: {run: x}}")
    site.client.submit("post")
    assert "post" in typed(site, "runs --since 0001-01-01 --until 9999-12-31").stdout
