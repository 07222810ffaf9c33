"""A throwaway Kubernetes control plane on loopback: etcd, the API server and the Job controller."""

import base64
import json
import os
import ssl
import subprocess

import httpx

from support.daemons import Service
from support.http_service import make_certificate
from support.kubelet import Kubelet
from support.postgres import find_program, free_port
from support.real import ROOT

_ADVICE = "micromamba create -p .venv/kubernetes -c conda-forge kubernetes-server etcd"


class Cluster(Service):
    """`options` are among the `kubernetes` adapter's. `api` is an administrator's client."""

    def start(self):
        etcd, server, controllers = (
            find_program(name, _ADVICE, str(ROOT / ".venv/kubernetes/bin"))
            for name in ("etcd", "kube-apiserver", "kube-controller-manager")
        )
        self.certificate = make_certificate(self.folder)
        self._start_server(server, self._start_etcd(etcd))
        kubeconfig = self.write_kubeconfig(self.folder / "kubeconfig")
        self.options = {"kubeconfig": kubeconfig}
        self.spawn(
            "controllers",
            *(controllers, f"--kubeconfig={kubeconfig}", "--leader-elect=false", "--secure-port=0"),
            "--controllers=job,garbagecollector,serviceaccount",
        )
        self.await_ready(lambda: self._has("/api/v1/namespaces/default/serviceaccounts/default"))
        self.kubelet = self.stack.enter_context(Kubelet(self.api, self.certificate))

    def write_kubeconfig(self, path, token=None, namespace=None):
        authority = base64.b64encode(self.certificate[0].read_bytes()).decode()
        parts = {
            "cluster": {"server": self.url, "certificate-authority-data": authority},
            "user": {"token": token or self._token},
            "context": {"cluster": "test", "user": "test", "namespace": namespace},
        }
        config = {f"{kind}s": [{"name": "test", kind: part}] for kind, part in parts.items()}
        path.write_text(json.dumps(config | {"current-context": "test"}))
        return str(path)

    def job(self, key, namespace="default"):
        """The Job for a run's key, or None."""
        answer = self.api.get(f"/apis/batch/v1/namespaces/{namespace}/jobs/rota-{key}")
        return None if answer.status_code == 404 else answer.raise_for_status().json()

    def pods(self, key):
        selector = {"labelSelector": f"job-name=rota-{key}"}
        return self.api.get("/api/v1/pods", params=selector).json()["items"]

    def _start_etcd(self, program):
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.spawn(
            "etcd",
            *(program, f"--data-dir={self.folder}/etcd", f"--initial-cluster=default={peers}"),
            *(f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"),
            *(f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"),
        )
        return clients

    def _start_server(self, program, etcd):
        (certificate, key), port, self._token = self.certificate, free_port(), os.urandom(16).hex()
        self.url = f"https://127.0.0.1:{port}"
        (self.folder / "tokens").write_text(f"{self._token},admin,1,system:masters\n")
        signing = self.folder / "signing.key"
        subprocess.run(["openssl", "genrsa", "-out", signing], check=True, capture_output=True)
        settings = {
            "etcd-servers": etcd,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "tls-cert-file": certificate,
            "tls-private-key-file": key,
            "token-auth-file": self.folder / "tokens",
            "authorization-mode": "RBAC",
            "service-account-issuer": self.url,
            "service-account-key-file": signing,
            "service-account-signing-key-file": signing,
            "service-cluster-ip-range": "10.0.0.0/24",
            "kubelet-preferred-address-types": "InternalIP",
        }
        self.spawn("server", program, *(f"--{name}={value}" for name, value in settings.items()))
        client = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self._token}"},
            verify=ssl.create_default_context(cafile=certificate),
            trust_env=False,
            timeout=30,
        )
        self.api = self.stack.enter_context(client)
        self.await_ready(lambda: self._has("/readyz"))

    def _has(self, path):
        try:
            return self.api.get(path).is_success
        except httpx.TransportError:
            return False
