"""Runs a Kubernetes Job."""

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rota.adapters.base import Adapter, ExternalRun, Result
from rota.adapters.kubernetes_api import Api, RefusedError, connect
from rota.adapters.kubernetes_manifest import (
    KubernetesOptions,
    Manifest,
    job_for,
    written_namespace,
)
from rota.adapters.programs import already_there, await_end, work_name
from rota.adapters.results import exited
from rota.errors import RotaError

MAX_OUTPUT_BYTES = 4096  # the kubelet cuts a termination message to this
MAX_PODS_LOGGED = 10
_JOBS = "/apis/batch/v1/namespaces/{namespace}/jobs"
_PODS = "/api/v1/namespaces/{namespace}/pods"
_SECRETS = "/api/v1/namespaces/{namespace}/secrets"


class Kubernetes(Adapter):
    Options = KubernetesOptions
    commands = ("command",)

    def start(self, run: ExternalRun) -> str:
        if found := already_there(self.find, run):
            return found
        with _cluster(run) as api:
            job = job_for(run)
            if run.secrets:
                _store_secrets(api, run)
            try:
                api.call("POST", _JOBS, job, allow=409, fieldValidation="Strict")
            except RefusedError as error:
                if error.status < 500:  # no Job was made
                    _delete_secrets(api, run)
                raise
            return _adopt(api, run, api.call("GET", _job_path(run)))

    def find(self, run: ExternalRun) -> str | None:
        with _cluster(run) as api:
            job = api.call("GET", _job_path(run), allow=404)
            return _adopt(api, run, job) if job else None

    def poll(self, run: ExternalRun) -> Result | None:
        with _cluster(run) as api:
            job = api.call("GET", _job_path(run), allow=404)
            if job is None:
                raise RotaError(f"the Job {run.handle} was deleted before its end was seen")
            pods, verdict = _pods(api, job), _verdict(job)
            if verdict is None:
                _explain_wait(run, job, pods)
                return None
            _show_logs(api, pods)
            return _result(verdict, pods)

    def after_complete(self, run: ExternalRun) -> None:
        with _cluster(run) as api:
            if not run.options.keep:
                api.call("DELETE", _job_path(run), allow=404, propagationPolicy="Background")
            _delete_secrets(api, run)

    def abort(self, run: ExternalRun) -> None:
        with _cluster(run) as api:
            path = _job_path(run)
            job = api.call("GET", path, allow=404)
            if job and "deletionTimestamp" not in job["metadata"]:
                _show_logs(api, _pods(api, job))
                # In the foreground, a Job stays until its Pods are gone.
                api.call("DELETE", path, allow=404, propagationPolicy="Foreground")
            await_end(lambda: not api.call("GET", path, allow=404), f"the Job {work_name(run)}")
            _delete_secrets(api, run)

    def suspend(self, run: ExternalRun) -> None:
        with _cluster(run) as api:
            job = api.call("GET", _job_path(run))
            if not job["spec"].get("suspend") and _verdict(job) is None:
                _show_logs(api, _pods(api, job))  # they go with the Pods
                api.call("PATCH", _job_path(run), {"spec": {"suspend": True}})

    def resume(self, run: ExternalRun) -> None:
        with _cluster(run) as api:
            api.call("PATCH", _job_path(run), {"spec": {"suspend": False}})


@contextmanager
def _cluster(run: ExternalRun) -> Iterator[Api]:
    with connect(run.options.kubeconfig, run.options.context) as api:
        if run.handle:
            api.namespace = run.handle.partition("/")[0]
        else:
            api.namespace = written_namespace(run.options) or api.namespace
        yield api


def _job_path(run: ExternalRun) -> str:
    return f"{_JOBS}/{work_name(run)}"


def _store_secrets(api: Api, run: ExternalRun) -> None:
    data = {name: base64.b64encode(os.fsencode(run.env[name])).decode() for name in run.secrets}
    metadata = {"name": work_name(run), "labels": {"app.kubernetes.io/managed-by": "rota"}}
    api.call("POST", _SECRETS, {"metadata": metadata, "data": data}, allow=409)


def _delete_secrets(api: Api, run: ExternalRun) -> None:
    if run.secrets:
        api.call("DELETE", f"{_SECRETS}/{work_name(run)}", allow=404)


def _adopt(api: Api, run: ExternalRun, job: Manifest) -> str:
    """The Job's handle. It is made the Secret's owner, so whoever deletes it deletes both."""
    name, uid = job["metadata"]["name"], job["metadata"]["uid"]
    if run.secrets:
        owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid}
        with suppress(RefusedError):  # the Job has started, and Rota deletes the Secret anyway
            api.call("PATCH", f"{_SECRETS}/{name}", {"metadata": {"ownerReferences": [owner]}})
    return f"{api.namespace}/{name}"


def _pods(api: Api, job: Manifest) -> list[Manifest]:
    """Oldest first."""
    labels = job["spec"]["selector"].get("matchLabels", {})
    selector = ",".join(f"{name}={value}" for name, value in labels.items())
    pods = [
        pod
        for pod in api.call("GET", _PODS, labelSelector=selector)["items"]
        for owner in pod["metadata"].get("ownerReferences", ())
        if owner["uid"] == job["metadata"]["uid"]
    ]
    return sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])


def _verdict(job: Manifest) -> Manifest | None:
    """The condition that ends a Job. Others, such as FailureTarget, come while Pods still run."""
    conditions = job["status"].get("conditions", ())
    final = (each for each in conditions if each["type"] in ("Complete", "Failed"))
    return next((each for each in final if each["status"] == "True"), None)


def _result(verdict: Manifest, pods: list[Manifest]) -> Result:
    ok = verdict["type"] == "Complete"
    phase = "Succeeded" if ok else "Failed"
    pod = next((each for each in reversed(pods) if each["status"].get("phase") == phase), None)
    end = _termination(pod) if pod else None
    by_exit = ok or verdict.get("reason") in ("BackoffLimitExceeded", "PodFailurePolicy")
    if by_exit and end and end.get("reason") in ("Completed", "Error"):
        code, outputs = end["exitCode"], end.get("message", "").encode()
        if len(outputs) >= MAX_OUTPUT_BYTES:
            cause = f"outputs must be under {MAX_OUTPUT_BYTES} bytes in Kubernetes"
            return Result(ok=False, message=f"the command exited with {code}, but {cause}")
        if ok == (code == 0):  # or else another container failed
            return exited(code, outputs)
    if ok:
        return Result()
    causes = map(_cause, (verdict, pod["status"] if pod else {}, end or {}))
    return Result(ok=False, message=f"the Job failed: {'; '.join(filter(None, causes))}")


def _termination(pod: Manifest) -> Manifest | None:
    """How the first container ended, unless it was the cluster that ended its Pod."""
    conditions = pod["status"].get("conditions", ())
    disrupted = any(c["type"] == "DisruptionTarget" and c["status"] == "True" for c in conditions)
    if pod["status"]["phase"] == "Failed" and (disrupted or pod["status"].get("reason")):
        return None
    for status in pod["status"].get("containerStatuses", ()):
        if status["name"] == pod["spec"]["containers"][0]["name"]:
            end: Manifest | None = status["state"].get("terminated")
            return end
    return None


def _cause(status: Manifest) -> str:
    return ": ".join(filter(None, (status.get("reason"), status.get("message"))))


def _explain_wait(run: ExternalRun, job: Manifest, pods: list[Manifest]) -> None:
    """Kubernetes waits for ever for an image or a node, so the log says what is missing."""
    causes = [] if pods or job["spec"].get("suspend") else ["the Job has no Pod yet"]
    for status in (pod["status"] for pod in pods if pod["status"].get("phase") == "Pending"):
        containers = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
        causes += [_cause(each["state"].get("waiting", {})) for each in containers]
        causes += [_cause(c) for c in status.get("conditions", ()) if c["type"] == "PodScheduled"]
    waiting = "; ".join(sorted(set(causes) - {""}))
    if waiting and waiting != run.state.get("waiting"):
        print(f"waiting: {waiting}", flush=True)
    run.state["waiting"] = waiting


def _show_logs(api: Api, pods: list[Manifest]) -> None:
    logs = [
        (pod["metadata"]["name"], container["name"])
        for pod in pods[-MAX_PODS_LOGGED:]
        for container in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]
    ]
    for pod, container in logs:
        if len(logs) > 1:
            print(f"[{pod}, {container}]")
        try:
            log = api.read("GET", f"{_PODS}/{pod}/log", container=container)
            print(log.decode(errors="replace"), end="", flush=True)
        except RotaError as error:  # the result stands without it
            print(f"[no log of {pod}: {error}]", flush=True)
