"""How long rules take to answer. Run it with `python bench/rules.py`."""

import time
from contextlib import suppress

import rota

CASES = {
    "a per-minute recurrence begun yesterday": ("FREQ=MINUTELY", "2026-12-31"),
    "a per-minute recurrence begun ten years ago": ("FREQ=MINUTELY", "2017-01-01"),
    "refusing 30 February, by the second": ("FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", "2017-01-01"),
    "refusing 30 February, in cron": ("0 0 30 2 *", None),
    "refusing the 24th business day": ("24th business day of month at 09:00", None),
}

if __name__ == "__main__":
    for name, (rule, start) in CASES.items():
        timings = []
        for _ in range(5):
            began = time.perf_counter()
            with suppress(rota.InvalidError):
                rota.next_times(rule, "Europe/London", "2027-01-01", 1, start)
            timings.append(time.perf_counter() - began)
        print(f"{name:<48}{sorted(timings)[2] * 1000:8.1f} ms")
