"""Hides secrets in what a job prints and returns."""

import os
import re
from collections.abc import Iterable
from typing import Any

MASK = b"***"


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        whole = {os.fsencode(secret) for secret in secrets if secret.strip()}
        # A key of many lines may be printed a line at a time.
        lines = {line.strip() for secret in whole for line in secret.splitlines()}
        self._secrets = sorted(whole | {line for line in lines if len(line) >= 8}, key=len)[::-1]
        self._pattern = re.compile(b"|".join(map(re.escape, self._secrets)) or b"(?!)")

    def stream(self, data: bytes) -> tuple[bytes, bytes]:
        """What is safe to show, and an end to hold back because a secret may begin in it."""
        cut = min((self._unfinished(data, secret) for secret in self._secrets), default=len(data))
        for match in self._pattern.finditer(data) if cut < len(data) else ():
            if match.start() < cut < match.end():
                cut = match.start()
        return self.whole(data[:cut]), data[cut:]

    def whole(self, data: bytes) -> bytes:
        return self._pattern.sub(MASK, data)

    def value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.value(key): self.value(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.value(each) for each in value]
        if isinstance(value, bool) or value is None:
            return value
        text = str(value).encode(errors="backslashreplace")
        return self.whole(text).decode() if self._pattern.search(text) else value

    @staticmethod
    def _unfinished(data: bytes, secret: bytes) -> int:
        at = max(0, len(data) - len(secret) + 1)
        while (at := data.find(secret[:1], at)) >= 0:
            if secret.startswith(data[at:]):
                return at
            at += 1
        return len(data)
