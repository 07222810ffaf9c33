"""What a job does, and as whom, where and for how long."""

import re
import shlex
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from rota.definitions.importers.commands import VARIABLE, awaiting_background, literal, run_key
from rota.definitions.importers.jil.attributes import HARMFUL, HARMLESS, KNOWN
from rota.definitions.importers.jil.catalog import Job
from rota.definitions.importers.jil.statements import Attribute, unquoted
from rota.definitions.importers.jil.times import spans
from rota.definitions.importers.naming import as_name
from rota.errors import did_you_mean
from rota.timing.durations import format_duration

MAX_MINUTES = 10**7
WINDOWS = re.compile(r'^"?[A-Za-z]:\\|^\\\\|%[A-Z_]{3,}%|\.(?:bat|cmd|exe)\b', re.IGNORECASE)
_GLOBAL = re.compile(rf"\$\$(?:({VARIABLE.pattern})|\{{({VARIABLE.pattern})\}})")
_AGENTS = re.compile(r"\$\{?(AUTO(?:RUN|PID|SERV|SYS|USER|_JOB_PID))\b")
_STREAMS = {"std_in_file": "<", "std_out_file": ">>", "std_err_file": "2>>"}
_PAIRS = re.compile(r'(?:"[^"]*+"?|[^,"])++')
_CODES = range(256)


def add_command(job: Job, command: Attribute, globals_: Mapping[str, str]) -> None:
    keys, shell = job.keys, found.value if (found := job.take("shell")) else "sh"
    env = {"AUTO_JOB_NAME": literal(job.old_name)} | _variables(job)
    passed: dict[str, None] = {}

    def for_shell(attribute: Attribute) -> str:
        text = attribute.value
        for name in dict.fromkeys(each[1] or each[2] for each in _GLOBAL.finditer(text)):
            if name not in globals_:
                passed[name] = None
                cause = "is not in the file, so it is read from the node's environment"
                keys.doubt(attribute.line, f"the global variable {name} {cause}")
                continue
            env[name] = literal(globals_[name])
            if "'" in text or not re.fullmatch(r"[\w./:@=+,-]*", globals_[name]):
                keys.doubt(attribute.line, f"$${name} is now a shell variable; check its quoting")
        for name in dict.fromkeys(_AGENTS.findall(text)):
            keys.note(attribute.line, f"Rota does not set ${name}; $ROTA_RUN_ID names a run")
        if WINDOWS.search(text):
            keys.doubt(attribute.line, f"{attribute.key} is for Windows, where no node runs")
        return _GLOBAL.sub(lambda each: f"${{{each[1] or each[2]}}}", text)

    lines = [f". {_path(for_shell(profile))}"] if (profile := job.take("profile")) else []
    streams = [_redirect(key, for_shell(each)) for key in _STREAMS if (each := job.take(key))]
    lines += [f"exec {' '.join(streams)}"] if streams else []
    if found and lines and shell.endswith("csh"):
        keys.doubt(found.line, "its profile and files are written for sh, not for a C shell")
    lines.append(awaiting_background(for_shell(command), shell, keys, command.line))
    keys.update(run=run_key([shell], "\n".join(lines)), shell=shlex.quote(shell), env=env)
    keys.update({"pass_env": list(passed)} if passed else {})
    if (ok := _ok_codes(job)) != [0]:
        keys["exit_codes"] = {"ok": [int(each) if each.isdigit() else each for each in spans(ok)]}


def add_failure(job: Job, cause: str) -> None:
    """It keeps its place among the others, and fails until somebody writes it."""
    job.keys.doubt(job.line, f"{cause}, so it only fails. Give it something to run.")
    job.keys["run"] = "echo 'This job was not translated.' >&2; exit 1"


def _path(text: str) -> str:
    """In double quotes, since AutoSys too fills in variables and commands."""
    text = re.sub(r"^~(?=/)", "$HOME", text)
    return (
        '"' + re.sub(r'(`[^`]*`|\$\([^()]*\))|(["\\])', lambda m: m[1] or f"\\{m[2]}", text) + '"'
    )


def _redirect(key: str, text: str) -> str:
    replaces = text.startswith(">") and not text.startswith(">>")
    operator = _STREAMS[key].removesuffix(">") if replaces else _STREAMS[key]
    return operator + _path(unquoted(text.lstrip("<> ")))


def _variables(job: Job) -> dict[str, str]:
    env = {}
    for attribute in job.variables:
        for pair in filter(str.strip, _PAIRS.findall(attribute.value)):
            name, equals, value = (part.strip() for part in unquoted(pair.strip()).partition("="))
            if not equals or not VARIABLE.fullmatch(name):
                job.keys.doubt(attribute.line, f"`{pair}` is left out: it is no NAME=value")
                continue
            env[name] = literal(unquoted(value))
            if "$" in value:
                job.keys.doubt(attribute.line, f"the $ in the value of {name} stays as it is")
    job.variables.clear()
    return env


def _ok_codes(job: Job) -> list[int]:
    """The first of the three that a job has decides alone."""
    failing, succeeding = _codes(job, "fail_codes"), _codes(job, "success_codes")
    highest = job.number("max_exit_success", 2**31) or 0
    if failing is not None:
        return [code for code in _CODES if code not in failing]
    return list(_CODES[: highest + 1]) if succeeding is None else sorted(succeeding)


def _codes(job: Job, key: str) -> set[int] | None:
    if (attribute := job.take(key)) is None:
        return None
    codes: set[int] = set()
    for item in dict.fromkeys(attribute.value.replace(" ", "").split(",")):
        found = re.fullmatch(r"([0-9]{1,10})(?:-([0-9]{1,10}))?", item)
        if found and (span := _CODES[int(found[1]) : int(found[2] or found[1]) + 1]):
            codes.update(span)
        else:
            job.keys.doubt(attribute.line, f"`{item}` is left out: exit codes are 0 to 255")
    return codes or None


def add_limits(job: Job) -> None:
    keys, limit = job.keys, job.attributes.get("term_run_time")
    settings: dict[str, Any] = {}
    if job.kind != "box":
        settings["user"] = (owner := job.take("owner")) and owner.value.partition("@")[0]
        settings["queue"] = (machine := job.take("machine")) and _queue(job, machine)
        settings["priority"] = -(job.number("priority", 10**6) or 0)  # in AutoSys, 1 goes first
        if owner and len(owner.value.split()) > 1:
            keys.doubt(owner.line, f"`{owner}` is more than a user's name")
    elif owner := job.take("owner"):
        keys.note(owner.line, f"`{owner}` is left out: a chain runs no command of its own")
    minutes = job.number("term_run_time", MAX_MINUTES)
    settings["timeout"] = minutes and format_duration(minutes * 60)
    settings["retries"] = job.number("n_retrys", 10**6)
    if limit and minutes and settings["retries"]:
        keys.note(limit.line, "Rota also retries after a timeout, which AutoSys does not")
    if limit and minutes and job.members:
        keys.note(limit.line, "the timeout kills all of the chain's calls, job_terminator or not")
    keys.update({key: value for key, value in settings.items() if value})


def _queue(job: Job, machine: Attribute) -> str | None:
    job.machine = machine.value
    if machine.value.lower() == "localhost":
        return None
    if (queue := as_name(machine.value)) != machine.value:
        job.keys.note(machine.line, f"`{machine}` is now the one queue {queue}")
    return queue


def report_the_rest(job: Job) -> None:
    for each in [*job.attributes.values(), *job.variables]:
        is_off = each.value.lower() in ("0", "n", "no", "false", "inactive")
        if not each.value or (is_off and each.key in KNOWN):
            continue
        text = f"`{each}` is not translated"
        if each.key in HARMLESS:
            job.keys.note(each.line, f"{text}: {HARMLESS[each.key]}")
        elif each.key in HARMFUL:
            job.keys.doubt(each.line, f"{text}: {HARMFUL[each.key]}")
        elif each.key in KNOWN:
            job.keys.note(each.line, f"{text}: it has no effect on this type of job")
        elif each.key.startswith(("notification_", "svcdesk_")):
            job.keys.note(each.line, f"{text}: {HARMLESS['send_notification']}")
        else:
            job.keys.doubt(each.line, f"{text}.{_hint(each.key[:40])}")


@lru_cache(maxsize=1024)
def _hint(key: str) -> str:
    return did_you_mean(key, sorted(KNOWN))
