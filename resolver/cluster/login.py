"""Logging in as kubectl does: from the kubeconfig if there is one, else as the pod."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from kubernetes import client, config
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

from resolver.cluster.connection import Connection
from resolver.input.errors import InputError

Header = tuple[str, str]


class Login(NamedTuple):
    settings: Any
    """The Kubernetes client's Configuration."""
    impersonation: Sequence[Header] = ()
    is_in_pod: bool = False

    def headers(self) -> list[Header]:
        """A token from a plugin or a file is renewed here once it has expired."""
        token = self.settings.auth_settings().get("BearerToken", {}).get("value")
        return [*([("Authorization", token)] if token else []), *self.impersonation]


def log_in(connection: Connection) -> Login:
    settings = client.Configuration()
    settings.retries = False
    place = connection.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    exists = any(Path(path).expanduser().is_file() for path in place.split(os.pathsep))
    try:
        if not (exists or connection.flags) and "KUBERNETES_SERVICE_HOST" in os.environ:
            place, exists = "the pod's service account", True
            config.load_incluster_config(settings)
            return Login(settings, is_in_pod=True)
        merged = KubeConfigMerger(place).config
        loader = KubeConfigLoader(merged, connection.context, config_base_path=None)
        loader.load_and_set(settings)
        name = loader.current_context["context"].get("user")
        users = (one.value for one in merged.value.get("users") or ())
        user = next((one.get("user") or {} for one in users if one.get("name") == name), {})
        if "exec" in user and not (settings.api_key or settings.cert_file):  # the loader only logs
            raise ValueError(f"its login plugin {user['exec'].get('command')} gave no credentials")
        return Login(settings, list(_impersonation(user)))
    except Exception as error:  # the loader lets errors of YAML, base64 and plugins through
        cause = str(error) if exists else "no such file, and this is not a pod"
        raise InputError(f"{place}: cannot be used to reach a cluster: {cause}") from None


def _impersonation(user: Mapping[str, Any]) -> Iterator[Header]:
    for key, header in (("as", "Impersonate-User"), ("as-uid", "Impersonate-Uid")):
        if user.get(key):
            yield header, str(user[key])
    yield from (("Impersonate-Group", str(group)) for group in user.get("as-groups") or ())
    for key, values in (user.get("as-user-extra") or {}).items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", str(value)) for value in values)
