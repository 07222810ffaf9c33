"""The POSIX shell that the `ssh` adapter runs on the far side.

Each script is sent on standard input, so no value is in an argument list or a file. The work has
a folder there, named by the run's key, with the files `owner`, `log`, `outputs` and `exit`.
"""

import os
import re
from collections.abc import Mapping, Sequence
from shlex import join, quote

from rota.errors import InvalidError

_COMMON = r"""
part() { printf '\n%s\n' "$boundary"; }
fail() { echo "$*" >&2; exit 1; }
case $runs in /*) ;; *) runs=$HOME/$runs ;; esac
folder=$runs/$key
read_owner() {
    [ -e "$folder/owner" ] || sleep 2  # a start may be under way
    [ -e "$folder/owner" ] || return 1
    read -r group watcher host <"$folder/owner"
    [ "$host" = "$(uname -n)" ] || fail "the command was started on $host, not on $(uname -n)"
}
# A process's number is given out again, so the watcher is known by the name in its arguments.
alive() {
    [ ! -e "$folder/exit" ] && read_owner || return 1
    if [ -e /proc/self/cmdline ]; then tr '\0' ' ' <"/proc/$watcher/cmdline"
    else ps -ww -o args= -p "$watcher"
    fi 2>/dev/null | grep -q "rota-$key"
}
send_log() {
    size=$(($(wc -c <"$folder/log")))
    [ $((size - offset)) -le "$most_log" ] || offset=$((size - most_log))
    part; echo "$offset"
    part
    [ "$size" -le "$offset" ] || tail -c "+$((offset + 1))" "$folder/log" |
        head -c "$((size - offset))"
}
"""

# sshd gives each command a session of its own, and with no terminal nothing hangs it up. So this
# shell's process group outlives the connection, and holds the watcher and the work alone.
START = r"""
kill -s 0 -- "-$$" || fail "the SSH server gave the command no process group of its own"
mkdir -p "$runs" || exit
CDPATH= cd -- "$directory" 2>/dev/null || fail "cannot enter the directory $directory"
if mkdir -m 700 "$folder" 2>/dev/null; then
    : >"$folder/log"; : >"$folder/outputs"
    (
        trap : TERM HUP
        (export ROTA_OUTPUT="$folder/outputs"; work)
        echo "$?" >"$folder/exit.new" && mv "$folder/exit.new" "$folder/exit"
        [ ! -e "$folder/aborted" ] || exit  # the rest of the group has its grace
        while kill -s 0 "$$" 2>/dev/null; do sleep 1; done
        kill -s KILL 0
    ) </dev/null >>"$folder/log" 2>&1 &
    echo "$$ $! $(uname -n)" >"$folder/owner.new" && mv "$folder/owner.new" "$folder/owner"
fi
[ -d "$folder" ] || fail "cannot make the folder $folder"
"""

FIND = r"""
part; [ ! -d "$folder" ] || echo found
"""

POLL = r"""
[ -d "$folder" ] || fail "the folder $folder is gone, and with it all trace of the command"
if alive; then state=running; else state=$(cat "$folder/exit" 2>/dev/null) || state=lost; fi
part; echo "$state"
part; [ "$state" = running ] || head -c "$most_outputs" "$folder/outputs"
send_log
"""

ABORT = r"""
if [ -d "$folder" ]; then
    if alive; then
        : >"$folder/aborted"
        kill -s TERM -- "-$group"; kill -s CONT -- "-$group"
        while [ "$grace" -gt 0 ] && kill -s 0 -- "-$group"; do sleep 1; grace=$((grace - 1)); done
        kill -s KILL -- "-$group"
    fi
    send_log
    [ -n "$keep" ] || rm -rf "$folder"
fi
"""

SIGNAL = r"""
if [ -d "$folder" ] && alive; then kill -s "$signal" -- "-$group"; fi
"""

REMOVE = r"""
rm -rf "$folder"
"""


def work(words: Sequence[str], env: Mapping[str, str]) -> str:
    """The function that START calls. It sets the variables last, so none can disturb a script."""
    for name in env:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise InvalidError(f"{name!r:.60} cannot be a variable of the remote shell")
    exports = "".join(f"export {name}={quote(value)}\n" for name, value in env.items())
    return f"work() {{\n{exports}exec {join(words)}\n}}\n"


def script(body: str, **values: object) -> bytes:
    settings = "".join(f"{name}={quote(str(value))}\n" for name, value in values.items())
    if "\0" in settings + body:
        raise InvalidError("a remote command and its variables cannot hold a NUL character")
    # In braces, so that a script cut short by a broken connection does not run at all.
    return os.fsencode(f"{{\n{settings}{_COMMON}{body}part; exit 0\n}}\n")
