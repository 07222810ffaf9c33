"""Makes up a month of the bank's past, ending now in a bad night: python history.py NEW_DATABASE"""

import sys
import time
from contextlib import closing
from pathlib import Path

# Python does this for a script, but `runpy.run_path` does not.
sys.path.insert(0, str(Path(__file__).parent))

from past import bad_night, month
from past.site import Site


def main(path, days=30, end=None):
    """Play that many business dates. The last is cut short at `end`, in seconds since the epoch."""
    end = time.time() if end is None else end
    with closing(Site(path, days, end)) as site:
        month.arrange(site, days)
        bad_night.arrange(site)
        add_accounts(site.client("set-up"))
        site.play(until=end)
        site.look_at_deadlines()
        bad_night.leave_work_to_run(site)


def add_accounts(admin):
    """`rota serve` adds the user `admin` itself."""
    admin.add_user("day-shift", "operator")
    admin.add_user("night-shift", "operator")
    admin.add_user("payments-desk", "operator", team="payments")
    admin.add_user("auditors", "viewer")
    admin.create_token("treasury", "submitter", jobs=["liquidity-*"], signals=["treasury-*"])
    admin.set_variable("cut-off", {"sepa": "13:30", "cards": "18:00"}, team="payments")


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a database that does not exist yet.")
    main(sys.argv[1])
