"""The site's named JSON values. Each write has a version that no other write ever had."""

from rota.store.transactions import Transaction, Writing


def read(tx: Transaction, name: str) -> tuple[str | None, int]:
    """The value as JSON and its version; None and 0 if there is none."""
    rows = tx.rows("SELECT value, version FROM variables WHERE name = ?", name)
    return (rows[0][0], rows[0][1]) if rows else (None, 0)


def every(tx: Transaction) -> dict[str, str]:
    return dict(tx.rows("SELECT name, value FROM variables ORDER BY name"))


def count_others(tx: Transaction, names: list[str]) -> int:
    named = tx.column("SELECT name FROM variables WHERE name IN (?*)", names)
    return int(tx.value("SELECT count(*) FROM variables")) - len(named)


def write(tx: Writing, name: str, value: str | None) -> None:
    tx.execute("DELETE FROM variables WHERE name = ?", name)
    if value is not None:
        tx.insert("variables", ["name", "value", "version"], [(name, value, tx.new_id())])
