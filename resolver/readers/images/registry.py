"""``docker://``: an image in a registry or in one of its mirrors, and the login to it."""

from __future__ import annotations

import hashlib
import re
import ssl
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from http import HTTPStatus
from urllib.parse import urlencode, urlsplit

from resolver.common import limits
from resolver.common.errors import InputError, place_of
from resolver.readers.images import certificates
from resolver.readers.images.credentials import Credentials, credentials_for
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

_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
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
        response = self._request(url, headers)
        if response.status != HTTPStatus.OK:
            raise self._refusal(response, f"{kind}/{name}" if is_blob else "")
        if is_blob:  # its digest shows whether the pieces belong together
            response.body.resume = partial(self._request, url)
        else:
            response.refuse_web_page()
        return response

    def _request(self, url: str, headers: Mapping[str, str]) -> web.Response:
        response = self._client.request(url, headers, self._authorization)
        if self._log_in(response):  # a token may have expired
            return self._client.request(url, headers, self._authorization)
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
            if advice := certificates.advice(self.reference.host, cause):
                raise web.WebError(self.place, f"{cause}; {advice}") from None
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
        tls = partial(certificates.trusting, self.reference.host, self._access, self._is_insecure)
        with_login = certificates.with_login(self.reference.host, tls)
        return web.HttpClient(self.place, self._access, tls(), with_login)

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
        by = "digest" if self._reference.digest else "tag"
        blocked = f"{self.place}: its registry must not be contacted, and no mirror serves a {by}"
        raise InputError("; ".join(failures) or blocked)


def _root_of(repository: _Repository) -> bytes:
    reference = repository.reference
    with repository.get("manifests", reference.digest or reference.tag) as response:
        digest = reference.digest or response.headers.get("Docker-Content-Digest", "")
        descriptor = Descriptor(digest) if DIGEST.fullmatch(digest) else None
        what = f"{repository.place}: the manifest"
        return read_small(lambda: nullcontext(response), descriptor, what)
