"""Starts outside work by an HTTP request, and polls it by others."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from rota.adapters.base import Adapter, ExternalRun, Result
from rota.adapters.http_exchange import Answer, exchange, same_server
from rota.adapters.http_options import HttpOptions, word
from rota.adapters.results import MAX_HANDLE
from rota.errors import RotaError

_GONE = (404, 410)
_BUSY = (429, 503)


class Http(Adapter):
    Options = HttpOptions
    urls = ("url", "poll_url", "find_url", "abort_url")

    @classmethod
    def methods(cls, options: Mapping[str, Any]) -> set[str]:
        given = {name for name in ("find", "poll", "abort") if options.get(f"{name}_url")}
        return {"start", *given, *(["poll"] if options.get("until") == "poll" else [])}

    def start(self, run: ExternalRun) -> str:
        options = run.options
        answer = exchange(
            run,
            options.method,
            _filled(run, options.url),
            {options.idempotency_header: run.key},
            json=options.json_,
            content=options.body,
        )
        if not answer.response.is_success and answer.code != 303:
            raise answer.refusal()
        answer.show()
        if options.ending == "answer":
            run.result = _only_result(options, answer)
            return run.key
        return _handle(run, answer, answer.location())

    def find(self, run: ExternalRun) -> str | None:
        answer = exchange(run, "GET", _filled(run, run.options.find_url))
        if answer.code == 404:
            return None
        if not answer.response.is_success:
            raise answer.refusal()
        return _handle(run, answer, answer.location() or str(answer.response.url))

    def poll(self, run: ExternalRun) -> Result | None:
        options = run.options
        url = _filled(run, options.poll_url) if options.poll_url else run.handle or ""
        if not options.poll_url and not same_server(url, options.url):
            raise RotaError("the Location to poll is on another server: name it in poll_url")
        answer = exchange(run, "GET", url)
        if answer.code == 202 or (
            answer.code in _BUSY and "Retry-After" in answer.response.headers
        ):
            return None
        if not answer.response.is_success:
            raise answer.refusal()
        try:
            result = _result(options, answer)
        except RotaError:
            answer.show()
            raise
        if result:
            answer.show()
        return result

    def abort(self, run: ExternalRun) -> None:
        answer = exchange(run, run.options.abort_method, _filled(run, run.options.abort_url))
        # 409 is how many services say that the work has ended already.
        if not answer.response.is_success and answer.code not in (*_GONE, 409):
            raise answer.refusal()


def _filled(run: ExternalRun, url: str) -> str:
    return url.replace("{key}", run.key).replace("{handle}", quote(run.handle or "", safe=""))


def _handle(run: ExternalRun, answer: Answer, location: str | None) -> str:
    options = run.options
    if options.handle:
        handle = answer.at(options.handle)
    elif options.ending == "poll" and not options.poll_url:
        handle = location
        if handle is None:
            raise RotaError(f"{answer}, but with no Location to poll")
    else:
        return run.key
    # In an address, dots would lead to another resource however they were encoded.
    if type(handle) not in (str, int) or handle in ("", ".", "..") or len(str(handle)) > MAX_HANDLE:
        raise RotaError(f"{answer}, but with something that cannot be a handle")
    return str(handle)


def _result(options: HttpOptions, answer: Answer) -> Result | None:
    if options.status:
        status = str(word(answer.at(options.status)))
        if status in options.failed:
            return Result(ok=False, message=f"the service says that {options.status} is {status}")
        if status not in options.succeeded:
            return None
    return Result(outputs={name: answer.at(path) for name, path in options.outputs.items()})


def _only_result(options: HttpOptions, answer: Answer) -> Result:
    """The request did the work, so a fault in its answer is no reason to send it again."""
    try:
        result = _result(options, answer)
    except RotaError as error:
        return Result(ok=False, message=str(error))
    unlisted = f"{answer}, but {options.status} is in neither succeeded nor failed"
    return result or Result(ok=False, message=unlisted)
