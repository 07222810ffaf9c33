"""Plays the worker that sends notifications, for a site on a virtual clock."""

import json
from typing import NamedTuple

from rota.model.attempts import Outcome

SEND = "rota.runners.notification_call:send"


class Sent(NamedTuple):
    to: str
    title: str
    text: str


def deliver(site):
    """Accepts every message that is due, and gives them in order."""
    sent = []
    site.settle()
    for runner in (engine.runner for engine in site.engines):
        while sending := [a for a in runner.attempts if a.body.call == SEND]:
            attempt, words = sending[0], json.loads(sending[0].params)
            to = attempt.body.env.get("URL") or attempt.body.secrets["URL"][1]
            sent.append(Sent(to.removeprefix("json://"), words["title"], words["text"]))
            runner.batches.remove([attempt])
            runner.reports.append(Outcome(attempt.run, attempt.number, "exited", 0))
            site.settle()
    return sent


def deliver_for(site, seconds, step=1.0):
    sent = deliver(site)
    for _ in range(round(seconds / step)):
        site.jump(step)
        sent += deliver(site)
    return sent
