"""Logging in to an API server as kubectl does, the requests to it, and their errors."""

from __future__ import annotations

import json
import os
import ssl
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from threading import Lock
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import urllib3
import yaml
from kubernetes import client, config
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger
from msgspec import Struct, field
from urllib3.exceptions import HTTPError, MaxRetryError

from resolver.common import limits
from resolver.common.errors import InputError, without_secrets
from resolver.common.fields import Json
from resolver.kube.client.connection import Connection
from resolver.readers.transport import web
from resolver.readers.transport.files import ReadError
from resolver.readers.transport.location import Patience
from resolver.readers.transport.retries import BusyRetry

Header = tuple[str, str]

_CONNECT_SECONDS, _SILENCE_SECONDS = 5, 60
_MOST_RETRIES = 10
_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", **web.USER_AGENT}
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_NONE: Mapping[str, str] = {}


class Login(Struct, frozen=True):
    settings: Any
    """The Kubernetes client's Configuration."""
    impersonation: Sequence[Header] = ()
    is_in_pod: bool = False
    token_file: Path | None = None
    namespace: str = ""
    """Where kubectl puts an object that names none."""
    renewing: Lock = field(default_factory=Lock)
    """A login service may accept a refresh token only once."""

    def headers(self) -> list[Header]:
        """The login's headers, with an expired or rotated token renewed. Raises ConfigException."""
        try:
            if self.token_file:
                token = f"Bearer {self.token_file.read_text(encoding='utf-8')}"
            else:
                with self.renewing:
                    token = self.settings.auth_settings().get("BearerToken", {}).get("value") or ""
        except Exception as error:  # the loader lets errors of base64 and of login services through
            raise config.ConfigException(f"the login has failed: {_cause_of(error)}") from None
        token = token.strip()
        if not (token.isascii() and token.isprintable()):
            raise config.ConfigException("the login has failed: a token is one line of ASCII")
        return [*([("Authorization", token)] if token else []), *self.impersonation]

    def tls(self) -> ssl.SSLContext:
        """With the kubeconfig's CA and its client certificate. Raises OSError."""
        settings = self.settings
        tls = web.tls_context(settings.ssl_ca_cert)
        if not settings.verify_ssl:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        if settings.cert_file:
            tls.load_cert_chain(settings.cert_file, settings.key_file)
        return tls


def log_in(connection: Connection) -> Login:
    settings = client.Configuration()
    settings.retries = False
    place = _kubeconfig(connection.kubeconfig)
    exists = any(Path(path).expanduser().is_file() for path in place.split(os.pathsep))
    try:
        if not (exists or connection.flags) and "KUBERNETES_SERVICE_HOST" in os.environ:
            place, exists = "the pod's service account", True
            config.load_incluster_config(settings)
            home = _OWN_NAMESPACE.read_text().strip() if _OWN_NAMESPACE.is_file() else ""
            return Login(settings, is_in_pod=True, namespace=home)
        with _locked(place) as unlock:
            return _from_kubeconfig(place, connection.context, settings, unlock)
    except Exception as error:  # the loader lets errors of YAML, base64 and plugins through
        cause = _cause_of(error) if exists else "no such file, and this is not a pod"
        raise InputError(f"{place}: cannot be used to reach a cluster: {cause}") from None


def context_names(kubeconfig: str | None) -> list[str]:
    place = _kubeconfig(kubeconfig)
    try:
        if merged := KubeConfigMerger(place).config:
            return [str(node.value["name"]) for node in merged.value["contexts"]]
    except Exception as error:  # the loader lets errors of YAML through
        raise InputError(f"{place}: its contexts cannot be read: {_cause_of(error)}") from None
    raise InputError(f"{place}: no such file")


def current_context(kubeconfig: str | None) -> str | None:
    with suppress(Exception):  # logging in tells what is wrong
        return (
            str(KubeConfigMerger(_kubeconfig(kubeconfig)).config.value["current-context"]) or None
        )
    return None


def _kubeconfig(given: str | None) -> str:
    return given or os.environ.get("KUBECONFIG") or "~/.kube/config"


@contextmanager
def _locked(paths: str) -> Iterator[Callable[[], None]]:
    """Keep other logins out of the kubeconfig, in any thread or process. Yields the release."""
    with ExitStack() as held:
        for path in sorted({Path(one).expanduser().resolve() for one in paths.split(os.pathsep)}):
            if sys.platform != "win32" and path.is_file():
                import fcntl

                with suppress(OSError):  # some file systems have no locks
                    fcntl.flock(held.enter_context(path.open("rb")), fcntl.LOCK_EX)
        yield held.close


def _from_kubeconfig(
    paths: str, context: str | None, settings: Any, unlock: Callable[[], None]
) -> Login:
    """Renewing an OIDC token rewrites the file, so only such a login keeps it locked."""
    merged = KubeConfigMerger(paths).config
    for section in ("clusters", "contexts", "users") if merged else ():
        for node in merged.value[section]:  # errors quote node.name, which holds tokens
            node.name = f"{section}[{node.value.get('name')}]"
    chosen = KubeConfigLoader(merged, context).current_context["context"]
    name, namespace = chosen.get("user"), str(chosen.get("namespace") or "")
    node = next((one for one in merged.value["users"] if one.value.get("name") == name), None)
    user, source = (node.value.get("user") or {}, Path(node.path)) if node else ({}, Path())
    provider = user.get("auth-provider") or {}
    save = None
    if provider.get("name") == "oidc" and provider.get("config"):
        _prepare_renewal(provider["config"], source)
        save = partial(_save_tokens, provider["config"], source, name)
    else:
        unlock()
    loader = KubeConfigLoader(merged, context, config_base_path=None, config_persister=save)
    loader.load_and_set(settings)
    if "exec" in user and not (settings.api_key or settings.cert_file):  # the loader only logs
        raise ValueError(f"its login plugin {user['exec'].get('command')} gave no credentials")
    _use_proxy_as_kubectl(settings)
    token_file = source.absolute().parent / user["tokenFile"] if user.get("tokenFile") else None
    return Login(settings, list(_impersonation(user)), token_file=token_file, namespace=namespace)


def _prepare_renewal(oidc: dict[str, Any], source: Path) -> None:
    """A refresh token may work only once, so use it only if the next one can be saved."""
    if not os.access(source, os.W_OK):
        oidc.pop("refresh-token", None)
    oidc.setdefault("client-secret", "")
    if not oidc.get("idp-certificate-authority"):  # the loader would then check no certificate
        oidc["idp-certificate-authority"] = ssl.get_default_verify_paths().cafile


def _save_tokens(oidc: Mapping[str, Any], source: Path, name: str) -> None:
    """Rewrite the kubeconfig in place, so that it keeps its owner and its mode."""
    with source.open("r+", encoding="utf-8") as file:
        content = yaml.safe_load(file)
        user = next(one["user"] for one in content["users"] if one["name"] == name)
        user["auth-provider"]["config"] |= {key: oidc[key] for key in ("id-token", "refresh-token")}
        text = yaml.safe_dump(content, sort_keys=False)
        file.seek(0)
        file.write(text)
        file.truncate()


def _use_proxy_as_kubectl(settings: Any) -> None:
    """Like kubectl, send an HTTP proxy its password, and let a SOCKS proxy resolve names."""
    settings.proxy = settings.proxy and web.checked_proxy(settings.proxy)
    proxy = urlsplit(settings.proxy or "")
    if proxy.username and not proxy.scheme.startswith("socks"):
        settings.proxy, settings.proxy_headers = web.split_proxy_login(settings.proxy)


def _cause_of(error: Exception) -> str:
    """The cause for a message. A YAML error may quote a token, so give only its line."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"line {error.problem_mark.line + 1} of {error.problem_mark.name} is not valid YAML"
    if "key refresh-token" in str(error):
        return "its token has expired, and no new one can be saved; log in again with kubectl"
    return str(error)


def _impersonation(user: Mapping[str, Any]) -> Iterator[Header]:
    for key, header in (("as", "Impersonate-User"), ("as-uid", "Impersonate-Uid")):
        if user.get(key):
            yield header, str(user[key])
    yield from (("Impersonate-Group", str(group)) for group in user.get("as-groups") or ())
    for key, values in (user.get("as-user-extra") or {}).items():
        yield from ((f"Impersonate-Extra-{quote(key, safe='')}", str(value)) for value in values)


def _use_own_tls(pool: Any, login: Login) -> None:
    """Each connection gets a new context, because the files of certificates are rotated."""

    class OwnTls(pool.ConnectionCls):  # type: ignore[misc]
        def connect(self) -> None:
            self.ssl_context = login.tls()
            super().connect()

    if pool.scheme == "https":
        pool.ConnectionCls = OwnTls


class ApiError(ReadError):
    """``status`` is the HTTP status, or None if the server could not be reached."""

    def __init__(self, message: str, status: int | None = None, said: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.said = said
        """The server's own words."""


class ApiServer:
    """A logged-in connection to an API server. Each method raises ApiError."""

    def __init__(self, connection: Connection, patience: Patience | None = None) -> None:
        self.login = log_in(connection)
        self.retry = BusyRetry.of(_MOST_RETRIES, patience or Patience()).new(backoff_max=1)
        self.host = without_secrets(self.login.settings.host).rstrip("/")
        self.login.settings.connection_pool_maxsize = 32
        with self.reaching():  # a proxy's URL may be wrong
            self._pool = client.rest.RESTClientObject(self.login.settings).pool_manager
            _use_own_tls(self._pool.connection_from_url(self.host), self.login)

    def get(
        self, path: str, query: Mapping[str, str] = _NONE, headers: Mapping[str, str] = _NONE
    ) -> Json:
        with self.open("GET", path, query, headers) as response:
            return self.parsed(response.read())

    def parsed(self, data: bytes) -> Json:
        if (answer := web.json_object(data)) is None:
            is_page = data.lstrip().startswith(b"<")
            page = ": it sends a web page, probably a login page" if is_page else ""
            raise ApiError(f"{self.host} does not answer like a Kubernetes API server{page}")
        return answer

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] = _NONE,
        headers: Mapping[str, str] = _NONE,
        body: Json | None = None,
        silence: float = _SILENCE_SECONDS,
        retry: BusyRetry | None = None,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """A successful response. It is retried here, so that each try gets the current token."""
        url = self.host + path + (f"?{urlencode(query)}" if query else "")
        sent, retry = {**_HEADERS, **headers}.items(), retry or self.retry
        with self.reaching():
            while True:
                response = self._pool.request(
                    method,
                    url,
                    body=None if body is None else json.dumps(body),
                    headers=urllib3.HTTPHeaderDict([*sent, *self.login.headers()]),
                    timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=silence),
                    preload_content=False,
                    redirect=False,
                )
                if response.status < HTTPStatus.MULTIPLE_CHOICES:
                    break
                refusal = self.refusal(response.status, response.read(limits.MIB), response.reason)
                response.close()
                if not retry.is_retry(method, response.status):
                    raise refusal
                try:
                    retry = retry.increment(method, response=response)
                except MaxRetryError:
                    raise refusal from None
                retry.sleep(response)
            try:
                yield response
            finally:
                if not response.isclosed():
                    response.close()
                response.release_conn()

    def refusal(self, status: int, body: bytes, reason: str | None) -> ApiError:
        message = (web.json_object(body) or {}).get("message") or reason
        if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
            message = f"{message}; it redirects, probably to a login page"
        return ApiError(f"{self.host} answered {status}: {message}", status, str(message))

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (HTTPError, OSError, ValueError, ImportError, config.ConfigException) as error:
            cause = error.__cause__ or getattr(error, "reason", None) or web.cause_of(error)
            raise ApiError(f"{self.host}: cannot reach the API server: {cause}") from None
