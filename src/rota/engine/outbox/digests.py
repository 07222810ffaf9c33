"""Decides whether a message goes at once or joins a digest.

Each address has two streams. A topic's first few messages are *news*, and the rest are *repeats*.
Repeats wait for ever longer digests. News is never put behind them, and is itself gathered, for a
few seconds, only when there is a great deal of it.
"""

import hashlib
import json
from collections.abc import Sequence

from rota.engine.change import Change
from rota.model.encoding import to_json
from rota.model.messages import Letter, Message, Recipient
from rota.model.routing import ANY_QUEUE, RoutingKey
from rota.store import outbox, storms
from rota.store.outbox import OutboxEntry
from rota.store.storms import Storm

_CALM = 180.0  # a gap of this long between messages ends a storm
_NEWS_OF_A_TOPIC = 3
# How long each letter of a stream waits for more messages. The last figure holds from then on.
_WAITS = {"news": (*[0.0] * 10, 5.0), "repeats": (10.0, 60.0, 300.0, 900.0)}


def store(change: Change, addressed: Sequence[tuple[Recipient, Message]]) -> None:
    storms.forget_before(change.tx, change.now - _CALM)
    batch = _Batch(change, addressed)
    for to, message in addressed:
        batch.add(to, message)
    batch.write()


def _key(to: Recipient, name: str) -> str:
    return f"{_channel(to)} {name}"


def _channel(to: Recipient) -> str:
    named = f"{to.team} {to.to}" if to.team else str(to.to)
    return f"notify {hashlib.sha256(named.encode()).hexdigest()[:12]}"


class _Batch:
    """One transaction's messages. They are read and written together, as there may be thousands."""

    def __init__(self, change: Change, addressed: Sequence[tuple[Recipient, Message]]) -> None:
        self._change = change
        keys = {_key(to, name) for to, message in addressed for name in (message.topic, *_WAITS)}
        self._storms = {each.key: each for each in storms.by_key(change.tx, list(keys))}
        digests = [each.digest for each in self._storms.values() if each.digest]
        stored = outbox.by_id(change.tx, digests) if digests else []
        # A digest that a node has tried to send may have reached someone, so it takes no more.
        self._open = [each for each in stored if each.node is None and not each.tries]
        self._new: list[OutboxEntry] = []
        self._letters = {each.id: Letter.read(json.loads(each.data)) for each in self._open}

    def add(self, to: Recipient, message: Message) -> None:
        topic = self._storm(to, message.topic)
        topic.count += 1
        name = "news" if message.asks or topic.count <= _NEWS_OF_A_TOPIC else "repeats"
        stream, waits = self._storm(to, name), _WAITS[name]
        if stream.digest in self._letters:
            self._letters[stream.digest].add(message)
            return
        wait = waits[min(stream.count, len(waits) - 1)]
        entry = self._entry(to, wait)
        self._new.append(entry)
        self._letters[entry.id] = Letter.of(to, message, self._change.now)
        stream.count += 1
        stream.digest = entry.id if wait else None

    def write(self) -> None:
        tx = self._change.tx
        for entry in (*self._open, *self._new):
            entry.data = to_json(vars(self._letters[entry.id]))
        outbox.update(tx, self._open)
        outbox.insert(tx, self._new)
        storms.put(tx, self._storms.values())
        if self._new:
            self._change.outbox_changed = True

    def _storm(self, to: Recipient, name: str) -> Storm:
        key = _key(to, name)
        storm = self._storms.setdefault(key, Storm(key))
        storm.last = self._change.now
        return storm

    def _entry(self, to: Recipient, wait: float) -> OutboxEntry:
        # Any node may send it: that the job's own nodes are down may be the very news.
        folder = "/" if isinstance(to.to, str) else to.to[2]
        routing_key = RoutingKey("external", ANY_QUEUE, None, folder)
        return OutboxEntry(
            id=self._change.tx.new_id(),
            kind="notify",
            routing_key=str(routing_key),
            channel=_channel(to),
            run=None,
            data="",
            due=self._change.now + wait,
        )
