"""The settings of a Control-M site that no export has."""

import re
from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

from rota.definitions.importers.controlm.windows import clock
from rota.definitions.importers.days import LAST, between
from rota.definitions.importers.rules import DAY, DAY_NAMES
from rota.errors import InvalidError
from rota.timing.zones import zone


class Site(NamedTuple):
    new_day: int  # minutes from midnight
    week_start: int  # Monday is 0
    pools: Mapping[str, str]
    zones: Mapping[str, str]
    today: date
    days_to_come: int


def read_site(
    new_day: str, week_start: str, pools: Mapping[str, str], zones: Mapping[str, str], today: date
) -> Site:
    if (begins := clock(new_day)) is None or begins >= DAY:
        raise InvalidError(f"--new-day must be a time such as 07:00, not {new_day!r:.40}")
    for name, size in pools.items():
        if not re.fullmatch("[1-9][0-9]{0,5}", size):
            raise InvalidError(f"--pool {name:.60} needs a size of 1 to 999,999, not {size!r:.20}")
    named = {"GMT": "UTC", "UTC": "UTC", **zones}
    return Site(
        new_day=begins,
        week_start=DAY_NAMES.index(week_start),
        pools=pools,
        zones={name.upper(): zone(value).key for name, value in named.items() if name},
        today=today,
        days_to_come=between(today + timedelta(1), LAST),
    )
