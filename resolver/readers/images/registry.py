"""``docker://``: an image in a registry or in one of its mirrors, and the login to it."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
import ssl
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

from resolver.common import fields, limits
from resolver.common.errors import FieldError, InputError, place_of
from resolver.readers.images.image import Content, Descriptor, Image, content_of, read_small
from resolver.readers.images.mirrors import Endpoint, Rule, endpoints
from resolver.readers.images.references import DIGEST, DOCKER_HUB, Reference
from resolver.readers.transport import web
from resolver.readers.transport.location import Access

_HELPER_SECONDS = 60
_HUB_NAMES = ("index.docker.io", "registry-1.docker.io")
_HUB_KEY = "https://index.docker.io/v1/"


class Credentials(NamedTuple):
    source: str
    """Where they were found."""
    login: str = ""
    """``USER:PASSWORD``."""
    refresh_token: str = ""

    @property
    def basic(self) -> str:
        return f"Basic {base64.b64encode(self.login.encode()).decode()}" if self.login else ""

    def __repr__(self) -> str:
        return f"<credentials from {self.source}>"


class NoCredentials(NamedTuple):
    """An anonymous pull may be enough, so ``why`` is told only if it is refused."""

    why: str


class _HelperFailed(Exception):
    pass


def credentials_for(reference: Reference) -> Credentials | NoCredentials:
    """From the first file that has any. Raises InputError."""
    why = f"no credentials were found, so run `podman login {reference.host}`"
    for path in _files():
        try:
            settings = fields.mapping(json.loads(path.read_bytes() or b"{}"))
            if found := _in_file(path, settings, reference):
                return found
        except _HelperFailed as error:
            why = str(error)
        except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
            if os.environ.get("REGISTRY_AUTH_FILE"):
                why = f"{why}; REGISTRY_AUTH_FILE names {path}: {error.strerror}"
        except (OSError, ValueError, FieldError) as error:
            raise InputError(f"{path}: cannot be used for credentials: {error}") from None
    return NoCredentials(why)


def _files() -> Iterator[Path]:
    if named := os.environ.get("REGISTRY_AUTH_FILE"):
        yield Path(named)
        return
    home = Path(os.path.expanduser("~"))  # noqa: PTH111  # unlike Path.home(), it never fails
    if runtime := os.environ.get("XDG_RUNTIME_DIR"):
        yield Path(runtime, "containers/auth.json")
    elif hasattr(os, "getuid"):
        yield Path(f"/run/containers/{os.getuid()}/auth.json")
    yield Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "containers/auth.json")
    yield Path(os.environ.get("DOCKER_CONFIG") or home / ".docker", "config.json")
    yield home / ".dockercfg"


def _in_file(path: Path, settings: Mapping[str, Any], reference: Reference) -> Credentials | None:
    host = reference.host
    if helper := fields.text(settings, "credHelpers", host):
        return _from_helper(helper, host)
    auths = settings if path.name == ".dockercfg" else fields.mapping(settings, "auths")
    parts = reference.repository.split("/")
    keys = ["/".join(parts[:length]) for length in range(len(parts), 0, -1)]
    for key in (*keys, *(key for key in auths if _host_of(key) == host)):
        entry = fields.mapping(auths, key)
        login = base64.b64decode(fields.text(entry, "auth")).decode()
        if not login and (user := fields.text(entry, "username")):
            login = f"{user}:{fields.text(entry, 'password')}"
        if login or entry.get("identitytoken"):
            return Credentials(str(path), login, fields.text(entry, "identitytoken"))
    store = fields.text(settings, "credsStore")
    return _from_helper(store, _HUB_KEY if host == DOCKER_HUB else host) if store else None


def _host_of(key: str) -> str:
    """Only a key in the old style, a URL, has a path that is not part of a repository."""
    _, is_url, rest = key.partition("://")
    host = rest.partition("/")[0] if is_url else key
    return DOCKER_HUB if host in _HUB_NAMES else host


def _from_helper(name: str, host: str) -> Credentials | None:
    program = f"docker-credential-{name}"
    try:
        done = subprocess.run(
            [program, "get"],
            input=host.encode(),
            capture_output=True,
            timeout=_HELPER_SECONDS,
            check=True,
        )
        answer = json.loads(done.stdout)
        user, secret = fields.text(answer, "Username"), fields.text(answer, "Secret")
    except subprocess.CalledProcessError as error:
        said = (error.stderr or error.stdout).decode(errors="replace").strip()
        raise _HelperFailed(f"{program} gave no credentials: {said or error}") from None
    except (OSError, ValueError, FieldError, subprocess.SubprocessError) as error:
        raise _HelperFailed(f"{program} gave no credentials: {error}") from None
    if user == "<token>":
        return Credentials(program, refresh_token=secret)
    return Credentials(program, f"{user}:{secret}") if secret else None


_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
_CERTIFICATES = ("~/.config/containers/certs.d", "/etc/containers/certs.d", "/etc/docker/certs.d")
_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s,]*))')
_DENIED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class Repository:
    """Each method raises InputError."""

    def __init__(self, endpoint: Endpoint, access: Access) -> None:
        self.reference = endpoint.reference
        self.place = f"docker://{self.reference}"
        self._is_insecure = endpoint.is_insecure
        self._access = access
        self._authorization = ""

    def manifest(self, name: str) -> web.Response:
        response = self._get(f"manifests/{name}", {"Accept": ", ".join(_MANIFEST_TYPES)})
        response.refuse_web_page()
        return response

    def blob(self, digest: str) -> web.Response:
        return self._get(f"blobs/{digest}", {})

    def _get(self, path: str, headers: dict[str, str]) -> web.Response:
        url = f"{self._base}/v2/{self.reference.path}/{path}"
        response = self._client.request(url, headers, self._authorization)
        if self._log_in(response):  # a token may have expired
            response = self._client.request(url, headers, self._authorization)
        if response.status != HTTPStatus.OK:
            raise self._refusal(response, path if path.startswith("blobs/") else "")
        return response

    @cached_property
    def _base(self) -> str:
        """The first request finds the scheme, and how to log in."""
        host = "registry-1.docker.io" if self.reference.host == DOCKER_HUB else self.reference.host
        base = f"https://{host}"
        try:
            response = self._client.request(f"{base}/v2/", {})
        except web.WebError as error:
            cause = error.cause
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise web.WebError(self.place, f"{cause}; --ca-file names a CA to trust") from None
            if not (
                self._is_insecure or (web.is_loopback(host) and isinstance(cause, ssl.SSLError))
            ):
                raise
            base = f"http://{host}"
            response = self._client.request(f"{base}/v2/", {})
        with response:
            self._log_in(response)
        return base

    @cached_property
    def _client(self) -> web.Client:
        tls = ssl.create_default_context()
        folders = (Path(os.path.expanduser(f), self.reference.host) for f in _CERTIFICATES)  # noqa: PTH111
        found = [
            path
            for folder in folders
            if os.access(folder, os.R_OK)
            for path in folder.glob("*.crt")
        ]
        for path in filter(None, (*found, self._access.ca_file)):
            try:
                tls.load_verify_locations(path)
            except OSError as error:
                raise InputError(f"{path}: cannot be used as a CA: {error}") from None
        if self._is_insecure:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        return web.Client(self.place, tls, self._access.stall_timeout)

    @cached_property
    def _looked_up(self) -> Credentials | NoCredentials:
        return credentials_for(self.reference)

    @property
    def _credentials(self) -> Credentials | None:
        return self._looked_up if isinstance(self._looked_up, Credentials) else None

    def _log_in(self, response: web.Response) -> bool:
        """Answer a challenge, if the registry itself has made one. False if there is no new try."""
        if response.status != HTTPStatus.UNAUTHORIZED or response.is_elsewhere:
            return False
        before, challenges = self._authorization, response.headers.get_all("WWW-Authenticate") or ()
        bearer = next((one for one in challenges if one.lower().startswith("bearer")), None)
        if bearer:
            parameters = {key.lower(): a or b for key, a, b in _PARAMETER.findall(bearer)}
            self._authorization = f"Bearer {self._token(parameters, response.url)}"
        elif self._credentials:
            self._authorization = self._credentials.basic
        if not bearer and self._authorization == before:
            return False
        response.close()
        return True

    def _token(self, challenge: dict[str, str], asked: str) -> str:
        realm, login = challenge.get("realm", ""), self._credentials
        try:
            host = urlsplit(realm).netloc
        except ValueError:
            raise InputError(f"{self.place}: it names no valid address to log in at") from None
        is_plain = asked.startswith("http:") or (
            web.is_loopback(host) and web.is_loopback(self.reference.host)
        )
        if login and not realm.startswith("https://") and not is_plain:
            raise InputError(
                f"{self.place}: it wants the password sent without TLS, to {place_of(realm)}"
            )
        query = {
            "service": challenge.get("service", ""),
            "scope": f"repository:{self.reference.path}:pull",
        }
        if login and login.refresh_token:
            query |= {
                "grant_type": "refresh_token",
                "refresh_token": login.refresh_token,
                "client_id": "opresolve",
            }
            response = self._client.request(realm, {}, body=urlencode(query).encode())
        else:
            url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}"
            response = self._client.request(url, {}, login.basic if login else "")
        if response.status != HTTPStatus.OK:
            raise self._refusal(response)
        with response:
            response.refuse_web_page()
            answer = _parsed(response.read(limits.MIB))
        token = answer.get("token") or answer.get("access_token")
        if not (token and isinstance(token, str) and token.isprintable()):
            raise InputError(f"{self.place}: {place_of(realm)} gave no token")
        return token

    def _refusal(self, response: web.Response, part: str = "") -> InputError:
        with response:
            errors = _parsed(response.read(limits.MIB)).get("errors")
        first = errors[0] if errors and isinstance(errors, list) else None
        said = f" ({first['message']})" if isinstance(first, dict) and first.get("message") else ""
        text = ": ".join(filter(None, [self.place, part, f"{web.refusal(response)}{said}"]))
        if response.status not in _DENIED or response.is_elsewhere:
            return InputError(text)
        if isinstance(self._looked_up, NoCredentials):
            return InputError(f"{text}; {self._looked_up.why}")
        return InputError(f"{text}; it refuses the credentials from {self._looked_up.source}")


def _parsed(data: bytes) -> dict[str, object]:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


class RemoteImage(Image):
    def __init__(
        self,
        reference: Reference,
        access: Access,
        cluster_rules: Sequence[Rule] = (),
        catalog_dir: str = "",
    ) -> None:
        super().__init__(f"docker://{reference}", access)
        self.default_name = reference.path.rpartition("/")[2]
        self.image = str(reference)
        self.catalog_dir = catalog_dir
        self._reference = reference
        self._cluster_rules = cluster_rules
        self._found: tuple[Repository, bytes] | None = None

    @property
    def reference(self) -> str:
        return str(self._reference)

    def identify(self) -> str:
        if self._reference.digest:  # it cannot change, so the cache needs no registry
            self._found = None
            return self._reference.digest
        self._found = self._find()
        return f"sha256:{hashlib.sha256(self._found[1]).hexdigest()}"

    def content(self) -> Content:
        (repository, root), self._found = self._found or self._find(), None
        return content_of(
            root,
            lambda digest: partial(repository.manifest, digest),
            lambda digest: partial(repository.blob, digest),
            repository.place,
        )

    def _find(self) -> tuple[Repository, bytes]:
        failures = []
        for endpoint in endpoints(self._reference, self._cluster_rules):
            repository = Repository(endpoint, self.access)
            try:
                return repository, _root_of(repository)
            except InputError as error:
                failures.append(str(error))
        blocked = f"{self.place}: its registry must not be contacted, and it has no mirror"
        raise InputError("; ".join(failures) or blocked)


def _root_of(repository: Repository) -> bytes:
    reference = repository.reference
    with repository.manifest(reference.digest or reference.tag) as response:
        digest = reference.digest or response.headers.get("Docker-Content-Digest", "")
        descriptor = Descriptor(digest) if DIGEST.fullmatch(digest) else None
        return read_small(
            lambda: nullcontext(response), descriptor, f"{repository.place}: the manifest"
        )
