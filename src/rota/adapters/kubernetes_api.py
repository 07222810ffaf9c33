"""Requests to a Kubernetes API server, as plain JSON.

The official client finds the server and signs in. Its typed calls are left alone: they take seconds
to import, and know only the fields of their own release.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from rota.errors import RotaError

REQUEST_SECONDS = 20
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class RefusedError(RotaError):
    def __init__(self, status: int, body: bytes) -> None:
        try:
            cause = json.loads(body)["message"]
        except (ValueError, KeyError, TypeError):
            cause = body.decode(errors="replace")
        super().__init__(f"Kubernetes answered {status}: {cause:.2000}")
        self.status = status


class Api:
    def __init__(self, client: Any, namespace: str) -> None:
        self._client, self.namespace = client, namespace

    def call(
        self, method: str, path: str, body: Any = None, *, allow: int = 0, **query: str
    ) -> Any:
        """The answer, or None if its status is the one to `allow`."""
        try:
            return json.loads(self.read(method, path, body, **query))
        except RefusedError as error:
            if error.status == allow:
                return None
            raise

    def read(self, method: str, path: str, body: Any = None, **query: str) -> bytes:
        from kubernetes.client import ApiException
        from urllib3.exceptions import HTTPError

        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = self._client.param_serialize(
            method,
            path.format(namespace=self.namespace),
            query_params=list(query.items()),
            header_params={"Content-Type": kind},
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            response = self._client.call_api(*request, _request_timeout=REQUEST_SECONDS)
            data: bytes = response.read()
        except (HTTPError, ApiException) as error:
            cause = getattr(error, "reason", None) or error
            raise RotaError(f"cannot reach {self._client.configuration.host}: {cause}") from None
        if response.status >= 300:
            raise RefusedError(response.status, data)
        return data


@contextmanager
def connect(kubeconfig: str | None, context: str | None) -> Iterator[Api]:
    try:
        from kubernetes.client import ApiClient, Configuration
    except ImportError:
        raise RotaError("the kubernetes adapter needs Rota's extra `kubernetes`") from None
    settings = Configuration()
    # The client writes a kubeconfig's keys to files, which a worker that is killed would leave.
    with tempfile.TemporaryDirectory(prefix="rota-") as scratch:
        namespace = _sign_in(settings, kubeconfig or os.environ.get("KUBECONFIG"), context, scratch)
        with ApiClient(settings) as client:
            yield Api(client, namespace)


def _sign_in(settings: Any, file: str | None, context: str | None, scratch: str) -> str:
    """Fill in the settings, and return the namespace that goes with them."""
    import kubernetes

    config: Any = kubernetes.config
    in_pod = not file and not context and "KUBERNETES_SERVICE_HOST" in os.environ
    file = file or "~/.kube/config"
    try:
        if in_pod:
            config.load_incluster_config(settings)
            return _OWN_NAMESPACE.read_text(encoding="utf-8").strip()
        config.load_kube_config(file, context, settings, temp_file_path=scratch)
        contexts, current = config.list_kube_config_contexts(file)
    except (config.ConfigException, OSError) as error:
        source = "the Pod's service account" if in_pod else file
        raise RotaError(f"cannot use {source}: {error}") from None
    except yaml.YAMLError:  # its text would quote the file, which holds credentials
        raise RotaError(f"cannot use {file}: it is not YAML") from None
    chosen = next((each for each in contexts if each["name"] == context), current)
    return str(chosen["context"].get("namespace") or "default")
