"""Sends one notification, inside a worker."""

import hashlib
import hmac
import logging
import os
import sys
import time
from typing import Any

from apprise import Apprise, NotifyFormat, NotifyType
from apprise.plugins.email import NotifyEmail

from rota.runners.context import Context

# No further recipient is begun after this long. A worker that is killed at its time limit could
# not say whom it had reached.
_PATIENCE = 30.0
# Apprise waits four seconds. A service that is slower than that would be sent the message again.
_ANSWER_SECONDS = 15.0


def send(
    ctx: Context, title: str, text: str, summary: str, level: str, reached: list[str], secret: bool
) -> None:
    """Passes over the recipients in `reached`, and gives new ones in the output of that name."""
    logging.disable()  # the library's messages can quote parts of a secret URL
    url = os.environ["URL"]
    service: Any = Apprise.instantiate(url)
    if service is None:
        sys.exit("its URL is not one that Apprise knows")
    if isinstance(service, NotifyEmail):
        _address_copies_directly(service)
    recipients = _Recipients(url, reached)
    service.is_delivered, service.mark_delivered = recipients.is_delivered, recipients.mark
    service.retry = 0  # the engine does that
    service.socket_read_timeout = max(service.socket_read_timeout, _ANSWER_SECONDS)
    body = text if len(text) <= service.body_maxlen else summary
    if Apprise(service).notify(body, title, NotifyType(level), body_format=NotifyFormat.TEXT):
        return
    ctx.set_output("reached", recipients.newly_reached())
    if reached or recipients.newly_reached():
        rest = "the others" if secret else ", ".join(sorted(recipients.missed())) or "the others"
        sys.exit(f"{service.service_name} reached some recipients, but not {rest}")
    sys.exit(f"{service.service_name} could not be reached, or refused the message")


def _address_copies_directly(mail: NotifyEmail) -> None:
    """Apprise sends `cc` and `bcc` a copy for each `to`, and fails that `to` if one is refused."""
    copied = sorted((mail.cc | mail.bcc) - {address for _, address in mail.targets})
    mail.targets += [(mail.names.get(address, False), address) for address in copied]
    mail.cc, mail.bcc = set(), set()


class _Recipients:
    """Apprise's record of who has taken a message, kept so that it outlasts the worker.

    A service asks `is_delivered` before it sends to a recipient, and marks one that accepted.
    """

    def __init__(self, url: str, reached: list[str]) -> None:
        self._url, self._reached = url, reached
        self._stop = time.monotonic() + _PATIENCE
        self._took: set[str] = set()
        self._awaited: set[str] = set()  # asked about for this piece, and not marked
        self._refused: set[str] = set()  # an earlier piece

    def is_delivered(self, key: object, per_message: bool = False) -> bool:
        if type(key) is object:  # no recipient: Apprise begins the next piece of a long message
            self._refused, self._awaited = self.missed(), set()
            return False
        name = str(key)
        if self._hash(name) in self._reached or (per_message and name in self._took):
            return True
        self._awaited.add(name)
        if time.monotonic() > self._stop:
            raise TimeoutError
        return False

    def mark(self, key: object, per_message: bool = False) -> None:
        if type(key) is not object:
            self._took.add(str(key))
            self._awaited.discard(str(key))

    def missed(self) -> set[str]:
        return self._refused | self._awaited

    def newly_reached(self) -> list[str]:
        return [self._hash(name) for name in sorted(self._took - self.missed())]

    def _hash(self, name: str) -> str:
        """This is stored, and a recipient may be part of a secret URL."""
        return hmac.new(os.fsencode(self._url), os.fsencode(name), hashlib.sha256).hexdigest()[:16]
