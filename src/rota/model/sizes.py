"""A number of bytes, in words."""


def size_text(count: int) -> str:
    for unit, each in (("MB", 2**20), ("KB", 2**10)):
        if count >= each:
            return f"{count / each:,.1f} {unit}"
    return "1 byte" if count == 1 else f"{count:,} bytes"
