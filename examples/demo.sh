#!/bin/sh
# What `make demo` shows: one entity fails, is undone and restarted, and the close succeeds.
set -e
echo '$ rota run examples/close month-end-close'
rota run examples/close month-end-close 2>&1
cat <<'TEXT'

Try next:
  . .venv/bin/activate
  rota runs                       every run so far
  rota show 1                     one run, step by step
  rota serve examples/close       leave it on its schedule; then, elsewhere, `rota status`
  docs/tutorial.md                write a batch of your own
TEXT
