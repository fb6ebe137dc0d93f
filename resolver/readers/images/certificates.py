"""The CAs of a registry and the client certificate for it, as podman and docker keep them."""

from __future__ import annotations

import os
import ssl
from collections.abc import Callable
from pathlib import Path

import urllib3

from resolver.common.errors import InputError
from resolver.readers.transport.location import Access
from resolver.readers.transport.web import tls_context

_FOLDERS = ("~/.config/containers/certs.d", "/etc/containers/certs.d", "/etc/docker/certs.d")


def trusting(host: str, access: Access, is_insecure: bool) -> ssl.SSLContext:
    """Raises InputError."""
    tls = tls_context()
    for path in filter(None, (*_files(host, "*.crt"), access.ca_file)):
        try:
            tls.load_verify_locations(path)
        except OSError as error:
            raise InputError(f"{path}: cannot be used as a CA: {error}") from None
    if is_insecure:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    return tls


def with_login(host: str, new_context: Callable[[], ssl.SSLContext]) -> ssl.SSLContext | None:
    """A context with the host's first client certificate, if it has one. Raises InputError."""
    for path in _files(host, "*.cert")[:1]:
        tls, key = new_context(), path.with_suffix(".key")
        try:
            tls.load_cert_chain(path, key, password="")  # with None, OpenSSL would prompt for one
        except OSError as error:
            pair = "they have to be a certificate and its unencrypted key, in PEM"
            cause = pair if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"{path}: cannot be used with {key.name}: {cause}") from None
        return tls
    return None


def advice(host: str, cause: object) -> str:
    """What to do about a failed connection. Empty unless a certificate is to blame."""
    if isinstance(cause, ssl.SSLCertVerificationError):
        return "--ca-file names a CA to trust"
    alert = str(getattr(cause, "reason", "")).partition("_ALERT_")[2]
    if "CERTIFICATE" in alert or alert == "UNKNOWN_CA":
        return f"it wants a client certificate that it trusts, in {_FOLDERS[0]}/{host}"
    return ""


def _files(host: str, pattern: str) -> list[Path]:
    folders = (Path(os.path.expanduser(folder), host) for folder in _FOLDERS)  # noqa: PTH111
    return [path for at in folders if os.access(at, os.R_OK) for path in sorted(at.glob(pattern))]
