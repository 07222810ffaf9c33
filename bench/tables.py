"""Results as Markdown tables, for the terminal and for the marked places of the page."""

import math
import re

from bench import BenchError, targets
from bench.workloads import WORKLOADS

_MARKED = re.compile(r"(<!-- bench: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def fill(page, results):
    """A place for which there are no results keeps the figures that it has."""
    if not _MARKED.search(text := page.read_text(encoding="utf-8")):
        raise BenchError(f"{page} has no place marked <!-- bench: NAME --> … <!-- end -->")

    def filled(place):
        part = _part(place[2], results)
        return f"{place[1]}\n{part}\n\n{place[3]}" if part else place[0]

    page.write_text(_MARKED.sub(filled, text), encoding="utf-8")


def _part(name, results):
    if wanted := {"real": targets.REAL, "peers": targets.PEERS}.get(name):
        return all(each.judge(results) for each in wanted) and verdicts(wanted, results)
    if name == "setting":
        return results and _setting(results)
    if name not in WORKLOADS:
        raise BenchError(f'the page asks for "{name}", which is no workload')
    if name not in results:
        return None
    own = [each for each in targets.others(results) if each.figure[0] == name]
    return "\n\n".join([figures(name, results), *([verdicts(own, results)] if own else [])])


def verdicts(wanted, results):
    rows = []
    for target in wanted:
        bound = f"≥ {target.least:g}" if target.most == math.inf else f"≤ {target.most:g}"
        *numbers, met = target.judge(results) or [None] * 4
        verdict = {True: "met", False: "**missed**", None: "not measured"}[met]
        rows.append([target.title, *map(number, numbers), bound, verdict])
    return _table(["", "Rota", "Against", "Ratio", "Target", ""], rows)


def figures(workload, results):
    stored = results.get(workload, {})
    entries = {case: stored[case] for case in WORKLOADS[workload] if case in stored}
    taken = {case: entry["figures"] for case, entry in entries.items() if "figures" in entry}
    parts = [f"`{case}` failed: {e['error']}" for case, e in entries.items() if "error" in e]
    if any(isinstance(value, dict) for each in taken.values() for value in each.values()):
        parts += [_columns(case, sizes) for case, sizes in taken.items()]
    elif len(taken) == 1:
        parts.append(_columns("", taken))
    elif taken:
        names = _names(taken)
        rows = [[case, *(number(each.get(n)) for n in names)] for case, each in taken.items()]
        parts.append(_table(["", *names], rows))
    return "\n\n".join(parts)


def _columns(corner, columns):
    rows = [[n, *(number(each.get(n)) for each in columns.values())] for n in _names(columns)]
    return _table([corner, *columns], rows)


def _names(mappings):
    fullest_first = sorted(mappings.values(), key=len, reverse=True)
    return list(dict.fromkeys(name for each in fullest_first for name in each))


def _setting(results):
    """Results that were merged from several runs show every value."""
    seen = {}
    for cases in results.values():
        for entry in cases.values():
            for name, value in entry["setting"].items():
                seen.setdefault(name, {})[value] = None
    return _table(["", ""], [[name, "; ".join(values)] for name, values in seen.items()])


def _table(head, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def number(value):
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
