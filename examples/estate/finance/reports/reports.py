import os
from pathlib import Path


def trial_balance(ctx):
    rows = f"ledger,debit,credit\n{os.environ['LEDGER']},100,100\n"
    Path(f"trial-balance-{ctx.date}.csv").write_text(rows, encoding="utf-8")
