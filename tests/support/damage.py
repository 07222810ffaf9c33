"""Alters what a virtual site has stored, as a newer Rota or an accident would."""

import json


def restart(site):
    """As a node and a client that have yet to read anything."""
    for engine in site.engines:
        engine._cache.clear()
    site.client._session.cache.clear()


def add_newer_key(site, kind, name):
    with site.database.write() as tx:
        where = "WHERE kind = ? AND name = ?"
        keys = json.loads(tx.value(f"SELECT spec FROM definitions {where}", kind, name))
        text = json.dumps(keys | {"from_the_future": 1}, separators=(",", ":"))
        tx.execute(f"UPDATE definitions SET spec = ? {where}", text, kind, name)
    restart(site)


def alter_state(site, run, change):
    """`change` is the parts to put in, or a text to stand in place of the whole."""
    with site.database.write() as tx:
        state = json.loads(tx.value("SELECT state FROM live WHERE id = ?", run) or "{}")
        text = change if isinstance(change, str) else json.dumps(state | change)
        tx.execute("UPDATE live SET state = ? WHERE id = ?", text, run)
