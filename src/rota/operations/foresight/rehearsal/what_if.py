"""The ways in which a rehearsal can be told that things go otherwise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class WhatIf:
    fail: Sequence[str] = ()
    slow: Mapping[str, str] = field(default_factory=dict)
    late: Mapping[str, str] = field(default_factory=dict)
    signals: Mapping[str, str] = field(default_factory=dict)
    refuse: Sequence[str] = ()
    slots: int | None = None

    def __post_init__(self) -> None:
        for name in ("fail", "refuse"):
            if isinstance(one := getattr(self, name), str):
                object.__setattr__(self, name, [one])
