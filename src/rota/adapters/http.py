"""Starts external work by an HTTP request, and polls it by others.

Its notes in `run.state`:

going           the latest poll found the work going on, and not only the service busy
abort_sent      an abort may have taken effect, since it was not refused
abort_accepted  the service has said that it takes on an abort
outlived_abort  a poll after that found the work going on
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from rota.adapters.base import Adapter, ExternalRun, InDoubtError, NotStartedError, Result
from rota.adapters.http_exchange import Answer, exchange, same_server
from rota.adapters.http_options import HttpOptions, word
from rota.adapters.programs import await_end
from rota.adapters.results import MAX_HANDLE
from rota.errors import RotaError

_ENDED = (404, 409, 410)  # 409 is how many services say that the work has ended already
_UNCLEAR = (408, 409, 424)  # refusals that do not rule out work under the key
_BUSY = (429, 503)
_STOPPED = re.compile(r"cancell?ed|aborted|killed|stopped|terminated", re.IGNORECASE)


class Http(Adapter):
    Options = HttpOptions
    urls = ("url", "poll_url", "find_url", "abort_url")
    abort_sees_the_end = True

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
        if answer.code >= 499:  # A gateway says this too when it has passed the request on.
            raise InDoubtError(str(answer.refusal()), repeatable=True)
        if not answer.response.is_success and {302, 303} & set(answer.redirects):
            raise InDoubtError(f"{answer.refusal()}, after a redirect that may follow the work")
        if answer.code >= 400 and answer.code not in _UNCLEAR and not answer.redirects:
            raise NotStartedError(str(answer.refusal()))
        if not answer.response.is_success and answer.code not in (302, 303):
            raise answer.refusal()
        answer.show()
        try:
            return _accepted(run, answer)
        except RotaError as error:
            raise InDoubtError(str(error)) from None

    def find(self, run: ExternalRun) -> str | None:
        answer = exchange(run, "GET", _filled(run, run.options.find_url))
        answer.require_service()
        if answer.code == 404:
            return None
        if not answer.response.is_success:
            raise answer.refusal()
        return _handle(run, answer, answer.location() or str(answer.response.url))

    def poll(self, run: ExternalRun) -> Result | None:
        run.state["going"] = False
        answer = _ask(run)
        result = _polled(run.options, answer)
        run.state["going"] = result is None and answer.response.is_success
        return result

    def abort(self, run: ExternalRun) -> None:
        options = run.options
        if options.ending == "poll" and self._ended_first(run):
            return
        sent_before, run.state["abort_sent"] = run.state.get("abort_sent"), True
        answer = exchange(run, options.abort_method, _filled(run, options.abort_url))
        if answer.response.is_client_error:
            run.state["abort_sent"] = sent_before
        answer.require_service()
        if answer.response.is_success:
            run.state["abort_accepted"] = True
        elif answer.code not in _ENDED:
            raise answer.refusal()
        if _says_succeeded(options, answer):
            answer.show()
            run.result = _only_result(options, answer)
        elif options.ending == "poll":
            await_end(lambda: _has_stopped(run), "the work")
        elif answer.code == 202:
            raise RotaError(f"{answer}, so the work has not ended yet")
        elif not run.state.get("abort_accepted"):
            raise InDoubtError(f"{answer}, which does not say how the work ended")

    def _ended_first(self, run: ExternalRun) -> bool:
        """A service may refuse to abort work that has ended, or delete the record of its end."""
        if run.state.get("abort_accepted") or (run.seen_going and run.state.get("going")):
            return False
        with suppress(RotaError):
            result = self.poll(run)
            if result and _is_own_end(run, result):
                run.result = result
        return run.result is not None


def _accepted(run: ExternalRun, answer: Answer) -> str:
    """The handle from the answer to a start that was not refused."""
    options = run.options
    answer.require_service()
    if answer.code == 302:
        raise RotaError(f"{answer}, which does not say whether the work was done")
    if answer.code == 303 and options.ending != "poll" and not (options.status or options.handle):
        _check_other_page(run, answer)
    if options.ending == "answer":
        run.result = _only_result(options, answer)
        return run.key
    return _handle(run, answer, answer.location())


def _check_other_page(run: ExternalRun, answer: Answer) -> None:
    """A 303 may lead to the result, or to a sign-in page."""
    location = answer.location()
    if location is None:
        return
    if not same_server(location, answer.response.url):
        raise RotaError(f"{answer}, and leads to another server, which may be one to sign in at")
    page = exchange(run, "GET", location)
    page.require_service()
    if page.code in (401, 403) or page.response.is_redirect:
        raise page.refusal()


def _ask(run: ExternalRun) -> Answer:
    options = run.options
    url = _filled(run, options.poll_url) if options.poll_url else run.handle or ""
    if not options.poll_url and not same_server(url, options.url):
        raise RotaError("the Location to poll is on another server: name it in poll_url")
    answer = exchange(run, "GET", url)
    answer.require_service()
    return answer


def _polled(options: HttpOptions, answer: Answer) -> Result | None:
    if answer.code == 202 or (answer.code in _BUSY and "Retry-After" in answer.response.headers):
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


def _has_stopped(run: ExternalRun) -> bool:
    """After an abort. Sets the run's result if the work ended by itself."""
    options, answer, accepted = run.options, _ask(run), run.state.get("abort_accepted")
    if accepted and answer.code in _ENDED:
        if not run.state.get("going"):
            raise InDoubtError(
                f"{answer}; the work is gone, but may have ended before the abort", gone=True
            )
        return True
    if answer.code == 200 and options.status:
        status = _status(options, answer)
        if status not in options.succeeded and _STOPPED.fullmatch(status):
            return True
    result = _polled(options, answer)
    if result is None:
        if accepted and answer.response.is_success:
            run.state |= {"going": True, "outlived_abort": True}
    elif _is_own_end(run, result):
        run.result = result
    elif result.ok and (run.state.get("outlived_abort") or not run.state.get("going")):
        raise InDoubtError(f"{answer}; the work may have finished, or been cut short", gone=True)
    return result is not None


def _is_own_end(run: ExternalRun, result: Result) -> bool:
    """With no `status`, a 200 says only that the work is over, and an abort would explain that."""
    return not run.state.get("abort_sent") or bool(result.ok and run.options.status)


def _says_succeeded(options: HttpOptions, answer: Answer) -> bool:
    """Whether the answer to an abort shows that it came too late."""
    with suppress(RotaError):  # Many such answers have no body.
        return bool(options.status) and _status(options, answer) in options.succeeded
    return False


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


def _status(options: HttpOptions, answer: Answer) -> str:
    return str(word(answer.at(options.status or "")))


def _result(options: HttpOptions, answer: Answer) -> Result | None:
    if options.status:
        status = _status(options, answer)
        if status in options.failed:
            return Result(ok=False, message=f"the service says that {options.status} is {status}")
        if status not in options.succeeded:
            return None
    return Result(outputs={name: answer.at(path) for name, path in options.outputs.items()})


def _only_result(options: HttpOptions, answer: Answer) -> Result:
    if options.status and _status(options, answer) not in (*options.succeeded, *options.failed):
        raise RotaError(f"{answer}, but {options.status} is in neither succeeded nor failed")
    try:
        result = _result(options, answer)
    except RotaError as error:
        # The request did the work, so a fault in its outputs is no reason to send it again.
        return Result(ok=False, message=str(error), retry=False)
    assert result is not None
    return result
