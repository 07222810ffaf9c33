"""How long rules take to answer."""

import statistics
from contextlib import suppress

import rota
from bench.measuring import timed
from rota.timing.rules import _cron

CASES = {
    "A per-minute recurrence begun yesterday": ("FREQ=MINUTELY", "2026-12-31"),
    "A per-minute recurrence begun ten years ago": ("FREQ=MINUTELY", "2017-01-01"),
    "Refusing 30 February, by the second": ("FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", "2017-01-01"),
    "Refusing 30 February, in cron": ("0 0 30 2 *", None),
    "Refusing the 24th business day": ("24th business day of month at 09:00", None),
}


def answering(rig):
    _answer("FREQ=DAILY", "2026-12-31")  # so that no case pays for imports
    return {
        f"{name}, ms": 1000 * statistics.median(timed(_answer, *case) for _ in range(rig.rounds))
        for name, case in CASES.items()
    }


def _answer(rule, start):
    _cron.cache_clear()  # or later rounds would only remember
    with suppress(rota.InvalidError):
        rota.next_times(rule, "Europe/London", "2027-01-01", 1, start)
