"""What a rehearsal found, and what it took for granted."""

import json
from collections.abc import Collection
from datetime import date

from rota.model.listing import some_of
from rota.model.views import Alert, LockDelay, Rehearsal, Run
from rota.operations.foresight.rehearsal.script import Script
from rota.operations.foresight.rehearsal.what_if import WhatIf
from rota.operations.foresight.rehearsal.world import World
from rota.operations.runs.views import detailed
from rota.store import events, history
from rota.store.transactions import Transaction

ANY_NUMBER = 4096  # of slots


def assumptions(
    script: Script, played: set[str], world: World, slots: int, what_if: WhatIf
) -> list[str]:
    def listed(names: Collection[str]) -> str:
        return some_of(sorted(names), 8)

    told = ["Slots never run out." if slots == ANY_NUMBER else f"There are {slots} slots."]
    for source, text in (
        ("history", "These take as long as they lately have"),
        ("expect", "These take as long as `expect` says"),
        ("usual", "These take a minute, having no history and no `expect`"),
    ):
        if names := [name for name in played if script.parts[name].source == source]:
            told.append(f"{text}: {listed(names)}.")
    if names := [name for name in played if script.parts[name].made_up]:
        told.append(f"These give made-up outputs, such as 1 or one row: {listed(names)}.")
    told += [f"{script.first_part(name)} fails every time." for name in what_if.fail]
    told += [f"{name} takes {text}." for name, text in what_if.slow.items()]
    if names := sorted(world.unprompted()):
        told.append(f"Nothing says when these signals come, so they do not: {listed(names)}.")
    return told


def every_run(tx: Transaction) -> list[Run]:
    """Oldest first."""
    found: list[Run] = []
    while page := history.page(tx, history.Filter(), found[-1].id if found else None, 1000):
        found += detailed(tx, page)
    return found[::-1]


def result(tx: Transaction, assumed: list[str]) -> Rehearsal:
    by_id = {run.id: run for run in every_run(tx)}
    alerts: dict[tuple[str, str], Alert] = {}
    for event in events.after(
        tx, 0, 2**62, events.Filter(["deadline.at_risk", "deadline.missed"]), 2**31
    ):
        day, missed = json.loads(event.data or "")["date"], event.type == "deadline.missed"
        key = event.job or "", day
        if missed or key not in alerts:
            alerts[key] = Alert(key[0], date.fromisoformat(day), missed, event.note or "")
    since: dict[int, events.EventRow] = {}
    waits = []
    kinds = events.Filter(["run.waiting", "run.queued", "run.finished"])
    for event in events.after(tx, 0, 2**62, kinds, 2**31):
        if (began := since.pop(event.run or 0, None)) and event.at > began.at:
            run = by_id[event.run or 0]
            waits.append(
                LockDelay(run.id, run.job, run.date, began.note or "", event.at - began.at)
            )
        if event.type == "run.waiting" and '"lock"' in (event.data or ""):
            since[event.run or 0] = event
    runs = list(by_id.values())
    unfinished = [run for run in runs if not run.ended]
    return Rehearsal(runs, list(alerts.values()), waits, unfinished, assumed)
