"""Every status against every action, on a step and on a chain."""

import itertools

import pytest

from rota.model.handlers import Handler, next_move

ACTIONS = {
    "continue": "continue",
    "goto": {"goto": "c"},
    "fail": {"fail": "no", "code": 3},
    "complete": "complete",
    "restart": {"restart": "step"},
    "ignore_default": "ignore_default",
}
STATUSES = ["succeeded", "failed", "killed", "canceled", "unknown"]


def handlers(**written):
    return {on: Handler.model_validate(value) for on, value in written.items()}


@pytest.mark.parametrize("level", ["step", "chain"])
@pytest.mark.parametrize(("status", "action"), list(itertools.product(STATUSES, ACTIONS)))
def test_each_status_with_each_action(level, status, action):
    default = ("next" if status == "succeeded" else "fail", status)
    expected = {"continue": ("next", status), "ignore_default": default}.get(
        action, (action, status)
    )
    if (action, level) == ("complete", "step") and status != "failed":
        expected = ("next", "succeeded")
    for on in [*STATUSES, "otherwise"]:
        written = handlers(**{on: ACTIONS[action]})
        move = next_move(
            *((written, {}) if level == "chain" else ({}, written)), {status, "skipped"}
        )
        if on == status:
            assert move[:2] == expected
        elif on != "otherwise":
            assert (*move[:2], move.handler) == (*default, None)
        else:
            assert move.on == "otherwise"


def test_the_first_written_handler_that_matches_wins():
    calls = {"failed", "killed", "succeeded"}
    assert next_move({}, handlers(killed="continue", failed="fail"), calls).on == "killed"
    assert next_move({}, handlers(failed="fail", killed="continue"), calls).on == "failed"
    assert next_move(handlers(killed="continue"), handlers(failed="fail"), calls).on == "failed"


def test_a_handler_of_the_chain_comes_before_the_otherwise_of_the_step():
    move = next_move(handlers(failed="continue"), handlers(otherwise="fail"), {"failed"})
    assert (move.action, move.of_step) == ("next", False)


def test_a_skipped_step_meets_only_otherwise():
    assert next_move({}, handlers(succeeded="fail"), None)[:2] == ("next", "skipped")
    assert next_move(handlers(otherwise="fail"), {}, None).action == "fail"
