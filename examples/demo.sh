#!/bin/sh
# What `make demo` shows.
set -e
echo '$ rota run examples/sales nightly-sales'
rota run examples/sales nightly-sales 2>&1
cat <<'TEXT'

Try next:
  . .venv/bin/activate
  rota runs                       every run so far
  rota show 1                     one run, step by step
  rota serve examples/sales       leave it on its schedule; then, elsewhere, `rota status`
  docs/tutorial.md                write a batch of your own
TEXT
