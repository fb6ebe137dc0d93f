"""The credentials for a registry, where podman and docker keep them."""

from __future__ import annotations

import base64
import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Record
from resolver.readers.images import registries_conf
from resolver.readers.images.references import DOCKER_HUB, Reference

_AUTH_FILES = "containers-auth.json"  # among the credential helpers, it stands for the files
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
    """From the first helper of registries.conf, or file, that has any. Raises InputError."""
    why = f"no credentials were found, so run `podman login {reference.host}`"
    for source in _sources():
        try:
            if isinstance(source, str):
                found = _from_helper(source, reference.host)
            else:
                settings = fields.mapping(json.loads(source.read_bytes() or b"{}"))
                found = _in_file(source, settings, reference)
            if found:
                return found
        except _HelperFailed as error:
            why = str(error)
        except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
            if os.environ.get("REGISTRY_AUTH_FILE"):
                why = f"{why}; REGISTRY_AUTH_FILE names {source}: {error.strerror}"
        except (OSError, ValueError, FieldError) as error:
            raise InputError(f"{source}: cannot be used for credentials: {error}") from None
    return Credentials(why_none=why)


def _sources() -> Iterator[str | Path]:
    """The names of helpers and the paths of files. A later list of helpers replaces an earlier."""
    lists = registries_conf.read(lambda settings: fields.texts(settings, "credential-helpers"))
    for name in next(filter(None, reversed(lists)), [_AUTH_FILES]):
        yield from _files() if name == _AUTH_FILES else [name]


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
