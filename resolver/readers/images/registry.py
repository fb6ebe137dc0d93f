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

import urllib3

from resolver.common import fields, limits
from resolver.common.errors import FieldError, InputError, place_of
from resolver.common.fields import Record
from resolver.readers.images.image import (
    Descriptor,
    ImageContent,
    ImageLocation,
    content_of,
    read_small,
)
from resolver.readers.images.mirrors import Endpoint, RegistryRule, endpoints
from resolver.readers.images.references import DIGEST, DOCKER_HUB, Reference
from resolver.readers.transport import web
from resolver.readers.transport.location import Access

_HELPER_SECONDS = 60
_HUB_NAMES = ("index.docker.io", "registry-1.docker.io")
_HUB_KEY = "https://index.docker.io/v1/"


class Credentials(NamedTuple):
    source: str = ""
    """The file or the helper that supplied the credentials. Empty if there are none."""
    login: str = ""
    """``USER:PASSWORD``."""
    refresh_token: str = ""
    why_none: str = ""
    """An anonymous pull may succeed, so this is reported only after a refusal."""

    @property
    def basic(self) -> str:
        return f"Basic {base64.b64encode(self.login.encode()).decode()}" if self.login else ""

    def __repr__(self) -> str:
        return f"<credentials from {self.source}>"


class _AuthEntry(Record):
    auth: str = ""
    username: str = ""
    password: str = ""
    identitytoken: str = ""


class _HelperFailed(Exception):
    pass


def credentials_for(reference: Reference) -> Credentials:
    """The credentials in the first file that has any. Raises InputError."""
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
    return Credentials(why_none=why)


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
        try:
            entry = fields.convert(auths.get(key), _AuthEntry)
        except FieldError:  # its message would quote a password that is a number
            raise FieldError(("auths", key), "must be a mapping of texts") from None
        login = base64.b64decode(entry.auth).decode()
        login = login or (entry.username and f"{entry.username}:{entry.password}")
        if login or entry.identitytoken:
            return Credentials(str(path), login, entry.identitytoken)
    store = fields.text(settings, "credsStore")
    return _from_helper(store, _HUB_KEY if host == DOCKER_HUB else host) if store else None


def _host_of(key: str) -> str:
    """The registry that a key of ``auths`` names. An old-style key is a URL with a path."""
    _, is_url, rest = key.partition("://")
    host = rest.partition("/")[0] if is_url else key
    return DOCKER_HUB if host in _HUB_NAMES else host


def _from_helper(name: str, host: str) -> Credentials | None:
    program = f"docker-credential-{name}"
    try:
        run = partial(subprocess.run, capture_output=True, timeout=_HELPER_SECONDS, check=True)
        answer = json.loads(run([program, "get"], input=host.encode()).stdout)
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


class _Repository:
    """One repository of a registry, with its login. Each method raises InputError."""

    def __init__(self, endpoint: Endpoint, access: Access) -> None:
        self.reference = endpoint.reference
        self.place = f"docker://{self.reference}"
        self._is_insecure = endpoint.is_insecure
        self._access = access
        self._authorization = ""

    def get(self, kind: str, name: str) -> web.Response:
        """``kind`` is ``manifests`` or ``blobs``."""
        url, is_blob = f"{self._base}/v2/{self.reference.path}/{kind}/{name}", kind == "blobs"
        headers = {} if is_blob else {"Accept": ", ".join(_MANIFEST_TYPES)}
        response = self._client.request(url, headers, self._authorization)
        if self._log_in(response):  # a token may have expired
            response = self._client.request(url, headers, self._authorization)
        if response.status != HTTPStatus.OK:
            raise self._refusal(response, f"{kind}/{name}" if is_blob else "")
        if not is_blob:
            response.refuse_web_page()
        return response

    @cached_property
    def _base(self) -> str:
        """The registry's URL. Probing it finds the scheme, and logs in."""
        host = "registry-1.docker.io" if self.reference.host == DOCKER_HUB else self.reference.host
        base = f"https://{host}"
        try:
            response = self._client.request(f"{base}/v2/", {})
        except web.WebError as error:
            cause = error.cause
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise web.WebError(self.place, f"{cause}; --ca-file names a CA to trust") from None
            is_plain_loopback = _is_loopback(host) and isinstance(cause, ssl.SSLError)
            if not (self._is_insecure or is_plain_loopback):
                raise
            base = f"http://{host}"
            response = self._client.request(f"{base}/v2/", {})
        with response:
            self._log_in(response)
        return base

    @cached_property
    def _client(self) -> web.HttpClient:
        tls = ssl.create_default_context()
        folders = (Path(os.path.expanduser(f), self.reference.host) for f in _CERTIFICATES)  # noqa: PTH111
        found = [path for at in folders if os.access(at, os.R_OK) for path in at.glob("*.crt")]
        for path in filter(None, (*found, self._access.ca_file)):
            try:
                tls.load_verify_locations(path)
            except OSError as error:
                raise InputError(f"{path}: cannot be used as a CA: {error}") from None
        if self._is_insecure:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        return web.HttpClient(self.place, tls, self._access.stall_timeout)

    @cached_property
    def _credentials(self) -> Credentials:
        return credentials_for(self.reference)

    def _log_in(self, response: web.Response) -> bool:
        """Answer a challenge of the registry itself. Returns whether to repeat the request."""
        if response.status != HTTPStatus.UNAUTHORIZED or response.is_elsewhere:
            return False
        before, challenges = self._authorization, response.headers.getlist("WWW-Authenticate")
        bearer = next((one for one in challenges if one.lower().startswith("bearer")), None)
        if bearer:
            parameters = {key.lower(): a or b for key, a, b in _PARAMETER.findall(bearer)}
            self._authorization = f"Bearer {self._token(parameters, response.url)}"
        elif self._credentials.source:
            self._authorization = self._credentials.basic
        if not bearer and self._authorization == before:
            return False
        response.close()
        return True

    def _token(self, challenge: dict[str, str], asked: str) -> str:
        realm, login = challenge.get("realm", ""), self._credentials
        try:
            is_local = _is_loopback(urlsplit(realm).netloc) and _is_loopback(self.reference.host)
        except ValueError:
            raise InputError(f"{self.place}: it names no valid address to log in at") from None
        if login.source and not (
            realm.startswith("https://") or asked.startswith("http:") or is_local
        ):
            problem = f"it wants the password sent without TLS, to {place_of(realm)}"
            raise InputError(f"{self.place}: {problem}")
        scope = f"repository:{self.reference.path}:pull"
        query = {"service": challenge.get("service", ""), "scope": scope}
        if login.refresh_token:
            query |= {"grant_type": "refresh_token", "refresh_token": login.refresh_token}
            form = urlencode(query | {"client_id": "opresolve"})
            response = self._client.request(realm, {}, form=form)
        else:
            url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}"
            response = self._client.request(url, {}, login.basic)
        if response.status != HTTPStatus.OK:
            raise self._refusal(response)
        with response:
            response.refuse_web_page()
            answer = web.json_object(response.read(limits.MIB)) or {}
        token = answer.get("token") or answer.get("access_token")
        if not (token and isinstance(token, str) and token.isprintable()):
            raise InputError(f"{self.place}: {place_of(realm)} gave no token")
        return token

    def _refusal(self, response: web.Response, part: str = "") -> InputError:
        with response:
            errors = (web.json_object(response.read(limits.MIB)) or {}).get("errors")
        first = errors[0] if errors and isinstance(errors, list) else None
        said = f" ({first['message']})" if isinstance(first, dict) and first.get("message") else ""
        text = ": ".join(filter(None, [self.place, part, f"{response.refusal()}{said}"]))
        if response.status not in web.DENIED or response.is_elsewhere:
            return InputError(text)
        refused = f"it refuses the credentials from {self._credentials.source}"
        return InputError(f"{text}; {self._credentials.why_none or refused}")


def _is_loopback(host: str) -> bool:
    name = urlsplit(f"//{host}").hostname or ""
    return bool(re.fullmatch(r"localhost|::1|127\.[\d.]+", name))


class RemoteImage(ImageLocation):
    def __init__(
        self,
        reference: Reference,
        access: Access,
        cluster_rules: Sequence[RegistryRule] = (),
        catalog_dir: str = "",
    ) -> None:
        super().__init__(f"docker://{reference}", access)
        self.default_name = reference.path.rpartition("/")[2]
        self.image = self.reference = str(reference)
        self.catalog_dir = catalog_dir
        self._reference = reference
        self._cluster_rules = cluster_rules
        self._found: tuple[_Repository, bytes] | None = None

    def identify(self) -> str:
        if self._reference.digest:  # the content is fixed, so a cached image needs no request
            self._found = None
            return self._reference.digest
        self._found = self._find()
        return f"sha256:{hashlib.sha256(self._found[1]).hexdigest()}"

    def content(self) -> ImageContent:
        (repository, root), self._found = self._found or self._find(), None
        return content_of(root, lambda *part: partial(repository.get, *part), repository.place)

    def _find(self) -> tuple[_Repository, bytes]:
        failures = []
        for endpoint in endpoints(self._reference, self._cluster_rules):
            repository = _Repository(endpoint, self.access)
            try:
                return repository, _root_of(repository)
            except InputError as error:
                failures.append(str(error))
        blocked = f"{self.place}: its registry must not be contacted, and it has no mirror"
        raise InputError("; ".join(failures) or blocked)


def _root_of(repository: _Repository) -> bytes:
    reference = repository.reference
    with repository.get("manifests", reference.digest or reference.tag) as response:
        digest = reference.digest or response.headers.get("Docker-ImageContent-Digest", "")
        descriptor = Descriptor(digest) if DIGEST.fullmatch(digest) else None
        what = f"{repository.place}: the manifest"
        return read_small(lambda: nullcontext(response), descriptor, what)
