"""A pretended ledger: a folder with one file for each entity that has been posted."""

from pathlib import Path


def extract_bank(ctx):
    ctx.log.info("read the statement of %s", ctx.date)
    return {"lines": 1250}


def fetch_rates():
    return {"eur": 1.17, "usd": 1.27}


def roll_back(ctx, entity):
    posted = Path("books", str(ctx.date), f"{entity}.posted")
    posted.replace(posted.with_suffix(".rolled-back"))
    print(f"rolled back {entity}")


def consolidate(ctx):
    return {"entities": len(list(Path("books", str(ctx.date)).glob("*.posted")))}
