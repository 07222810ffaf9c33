"""`rota`, with a wall clock that is off by the seconds in the file that is its first argument."""

import sys
import time
from pathlib import Path

if __name__ == "__main__":
    skew, true_time = Path(sys.argv.pop(1)), time.time
    time.time = lambda: true_time() + float(skew.read_text(encoding="utf-8") or 0)

    from rota.cli.main import main

    main()
