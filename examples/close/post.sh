#!/bin/sh
# Posts one entity. Norway breaks off halfway, unless it has just been rolled back.
set -e
books="books/$2"
mkdir -p "$books"
echo "journal" > "$books/$1.posted"
if [ "$1" = NO ] && ! rm "$books/$1.rolled-back" 2>/dev/null; then
    echo "the ledger hung up after 212 of 480 lines" >&2
    exit 3
fi
echo "posted 480 lines"
echo "lines=480" >> "$ROTA_OUTPUT"
