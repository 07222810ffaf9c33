"""Plays the scheduler and the kubelet, where no container can run.

A Pod's first container is run as a plain process, whatever its image. Its variables, its log and
its termination message are handled as Kubernetes documents them. A Pod with a `nodeSelector` is
left alone, so that a test can give it any status.
"""

import base64
import os
import re
import signal
import subprocess
import threading
from contextlib import suppress

from support.daemons import Service
from support.http_service import serve

NODE = "played"


def expand(text, env):
    """$(NAME) is a variable if there is one of that name, and $$ is $."""
    return re.sub(r"\$\$|\$\((.*?)\)", lambda m: env.get(m[1], m[0]) if m[0] != "$$" else "$", text)


def path_of(pod):
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


class Kubelet(Service):
    def __init__(self, api, certificate):
        self._api, self._certificate = api, certificate
        self._processes, self._stopping = {}, threading.Event()

    def start(self):
        port = serve(self.stack, self._log, self._certificate)
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        }
        node = {"metadata": {"name": NODE}, "status": status}
        self._api.post("/api/v1/nodes", json=node).raise_for_status()
        thread = threading.Thread(target=self._watch, daemon=True)
        thread.start()
        self.stack.callback(thread.join)
        self.stack.callback(self._stopping.set)

    def report(self, pod, phase, state=None, **status):
        if state:
            container = {key: pod["spec"]["containers"][0][key] for key in ("name", "image")}
            status["containerStatuses"] = [container | {"state": state}]
        merge = {"Content-Type": "application/merge-patch+json"}
        body = {"status": {"phase": phase, **status}}
        answer = self._api.patch(f"{path_of(pod)}/status", json=body, headers=merge)
        assert answer.status_code in (200, 404), answer.text

    def _watch(self):
        try:
            while not self._stopping.wait(0.1):
                for pod in self._api.get("/api/v1/pods").json()["items"]:
                    if "nodeSelector" not in pod["spec"]:
                        self._tend(pod)
        finally:
            for name in self._processes:
                self._kill(name)

    def _tend(self, pod):
        name, deleted = pod["metadata"]["name"], "deletionTimestamp" in pod["metadata"]
        if deleted:
            self._kill(name)
        elif name not in self._processes:
            self._run(pod)
        process = self._processes.get(name)
        if pod["status"]["phase"] == "Running" and (code := process.poll()) is not None:
            end = {
                "exitCode": code if code >= 0 else 128 - code,
                "reason": "Error" if code else "Completed",
                "message": (self.folder / f"{name}.message").read_bytes()[-4096:].decode(),
            }
            self.report(pod, "Failed" if code else "Succeeded", {"terminated": end})
        if deleted:
            self._api.delete(path_of(pod), params={"gracePeriodSeconds": 0})

    def _run(self, pod):
        name, container = pod["metadata"]["name"], pod["spec"]["containers"][0]
        env = {"PATH": os.defpath}
        for variable in container.get("env", ()):
            if reference := variable.get("valueFrom", {}).get("secretKeyRef"):
                secrets = f"/api/v1/namespaces/{pod['metadata']['namespace']}/secrets"
                secret = self._api.get(f"{secrets}/{reference['name']}")
                if not secret.is_success:
                    return
                value = os.fsdecode(base64.b64decode(secret.json()["data"][reference["key"]]))
            else:
                value = expand(variable.get("value", ""), env)
            env[variable["name"]] = value
        binding = {"metadata": {"name": name}, "target": {"name": NODE}}
        if not self._api.post(f"{path_of(pod)}/binding", json=binding).is_success:
            return  # it was deleted meanwhile
        # In place of a mount.
        message = self.folder / f"{name}.message"
        message.touch()
        env |= {k: str(message) for k, v in env.items() if v == container["terminationMessagePath"]}
        words = [expand(word, env) for word in container["command"] + container.get("args", [])]
        with open(self.folder / f"{name}.log", "wb") as log:
            self._processes[name] = subprocess.Popen(
                words, env=env, cwd=self.folder, stdout=log, stderr=log, start_new_session=True
            )
        self.report(pod, "Running")

    def _kill(self, name):
        process = self._processes.get(name)
        if process and process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _log(self, request):
        log = self.folder / f"{request.path.split('/')[3]}.log"  # /containerLogs/SPACE/POD/NAME
        return (200, log.read_bytes(), {}) if log.exists() else (404, b"", {})
