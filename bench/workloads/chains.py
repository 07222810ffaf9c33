"""How loops and graphs grow."""

from bench.measuring import timed

CALL = {"call": "tasks:nothing"}


def loop(size, **keys):
    rows = {
        "name": "rows",
        "call": "tasks:rows",
        "params": {"size": {"type": "int", "default": size}},
    }
    each = {"for_each": {"rows": "${{ steps.rows.outputs.rows }}", **keys}}
    each["env"] = {"N": "${{ row.n }} of ${{ len(steps.rows.outputs.rows) }}"}
    return [rows, {"name": "each", **each, **CALL}]


def graph(size):
    """Layers of ten, each call needing three of the layer before."""
    needs = [[f"c{n - n % 10 - 10 + (n + k) % 10}" for k in range(3)] for n in range(size)]
    calls = [{"name": f"c{n}", "needs": needs[n] * (n >= 10), **CALL} for n in range(size)]
    return [{"name": "all", "calls": calls}]


def widening(rig):
    figures, tenth = {}, rig.size(1000)
    for column, rows in (("tenth", tenth), ("full", 10 * tenth)):
        figures[column] = {
            "Rows": rows,
            "Loop, s": _seconds(rig, loop(rows)),
            "Loop, four at a time, s": _seconds(rig, loop(rows, parallel=4)),
            "Graph of a tenth as many calls, s": _seconds(rig, graph(rows // 10)),
        }
    return figures


def _seconds(rig, steps):
    with rig.site() as site, site.workers():
        site.apply("chain", jobs={"chain": {"steps": steps}})
        site.run("nothing")
        return timed(site.run, "chain")
