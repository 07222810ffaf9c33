"""Sends one notification, inside a worker."""

import logging
import os
import sys

from apprise import Apprise, NotifyFormat, NotifyType


def send(title: str, text: str, level: str) -> None:
    logging.disable()  # the library's messages can quote parts of a secret URL
    service = Apprise.instantiate(os.environ["URL"])
    if service is None:
        sys.exit("its URL is not one that Apprise knows")
    sender = Apprise(service)
    if not sender.notify(text, title, NotifyType(level), body_format=NotifyFormat.TEXT):
        sys.exit(f"{service.service_name} could not be reached, or refused the message")
