"""Random graphs of jobs, edited, steered, failed and left without a node, agree with a model.

Every due date ends with one firing or one recorded reason, nothing starts before what it needs,
and `day` and dry runs foretell it. A failure prints its seed, its definitions and every move.
"""

import re
from collections import Counter

import pytest

from rota.engine.dates import follow
from rota.engine.definitions import reschedule
from rota.engine.gates import not_before
from rota.model.adjustments import Adjustments
from rota.model.conditions import Conditions
from rota.model.once_a_date import Reconciled
from rota.operations.dates import queries

from support.date_checks import Disagreement
from support.date_operator import Operator
from support.virtual import VirtualSite

MOVES = 40
SEEDS = range(131, 138)
MUST_OCCUR = {
    *("skip", "bypass", "hold", "delay", "release", "start", "waive"),
    *("edit time", "edit zone", "edit rule", "edit calendar", "edit rollback"),
    *("already_ran", "kept its instant", "missed", "operator", "unmet", "downtime"),
    *("failure", "rerun", "set_ok", "cascade", "backfill", "impact"),
    *(f"started after {kind}" for kind in ("same", "previous", "week", "if_due", "any", "done")),
    *(f"foretold {effect}" for effect in ("start", "wait", "skip", "bypass")),
}


def play(folder, seeds):
    seen = Counter()
    for seed in seeds:
        site = VirtualSite(str(folder / f"{seed}.db"), folder)
        try:
            seen += Operator(site, seed).play(MOVES)
        finally:
            site.database.close()
    return seen


def test_random_sites_agree_with_the_model(tmp_path):
    seen = play(tmp_path, SEEDS)
    assert not MUST_OCCUR - seen.keys()
    for check in ("start", "wait", "listed"):
        assert seen[f"judged_check_{check}"] > 5 * seen[f"unsure_check_{check}"]


@pytest.mark.parametrize("seed", [100, 101])
def test_they_agree_on_each_database(site, seed):
    assert Operator(site, seed).play(20)["judged_check_start"] > 3


def forget_edits(*_):
    return Reconciled(Adjustments(), {}, [])


@pytest.mark.parametrize(
    ("owner", "name", "broken", "promise"),
    [
        (Conditions, "_met_by", lambda *_: "result", "before what it needs|is made when"),
        (reschedule, "reconcile", forget_edits, "at its instant|leaves a record|day foretells"),
        (follow, "consider", lambda *_, **__: False, "a follower that is ready gets a run"),
        (not_before, "_instant", lambda *_: 0.0, "nothing starts too early"),
        (queries, "belongs", lambda *_: False, "day (tells|foretells)"),
    ],
    ids=["after", "edits", "followers", "not_before", "day"],
)
def test_the_model_notices_a_broken_product(tmp_path, monkeypatch, owner, name, broken, promise):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(Disagreement) as caught:
        play(tmp_path, SEEDS)
    assert re.search(promise, str(caught.value))
