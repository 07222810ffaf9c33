"""The Python jobs of the nightly sales batch."""

import csv
from collections import Counter
from decimal import Decimal
from pathlib import Path


def read(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def total_shop(ctx, shop):
    rates = {row["currency"]: Decimal(row["per_euro"]) for row in read("data/rates.csv")}
    orders, totals = read(f"data/{shop}.csv"), Counter()
    for order in orders:
        amount = int(order["quantity"]) * Decimal(order["price"])
        totals[order["product"]] += round(amount / rates[order["currency"]], 2)
    with open(f"out/{ctx.date}/{shop}.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("product", "euros"), *totals.items()])
    print(f"{shop}: {len(orders)} orders")
    return {"orders": len(orders)}


def write_report(ctx, folder, top):
    shops, products = Counter(), Counter()
    for path in sorted(Path(folder).glob("*.csv")):
        for row in read(path):
            shops[path.stem] += Decimal(row["euros"])
            products[row["product"]] += Decimal(row["euros"])
    lines = [f"Sales for {ctx.date}: EUR {shops.total():,.2f}", "By shop"]
    lines += [f"  {name:<10}{euros:>12,.2f}" for name, euros in shops.most_common()]
    lines += ["Best products"]
    lines += [f"  {name:<10}{euros:>12,.2f}" for name, euros in products.most_common(top)]
    report = Path(folder, "report.txt")
    report.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return {"file": report, "euros": shops.total()}
