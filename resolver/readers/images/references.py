"""The name of an image in a registry."""

from __future__ import annotations

import re
from typing import NamedTuple

from resolver.common.errors import InputError

DOCKER_HUB = "docker.io"
DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")

_HOST = re.compile(r"([A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?")
_PATH = re.compile(r"[a-z0-9]+((\.|__?|-+|/)[a-z0-9]+)*")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)


class Reference(NamedTuple):
    host: str
    path: str
    tag: str = ""
    digest: str = ""

    @classmethod
    def parse(cls, text: str) -> Reference:
        """As docker reads it. Beside a digest, a tag is ignored. Raises InputError."""
        name, at, digest = text.partition("@")
        host, slash, path = name.partition("/")
        if not slash or not ("." in host or ":" in host or host == "localhost"):
            host, path = DOCKER_HUB, name
        path, colon, tag = path.partition(":")
        if host in (DOCKER_HUB, "index.docker.io"):
            host, path = DOCKER_HUB, path if "/" in path else f"library/{path}"
        parts = [(_HOST, host), (_PATH, path)]
        if colon:
            parts.append((_TAG, tag))
        if at:
            parts.append((DIGEST, digest))
        if not all(pattern.fullmatch(part) for pattern, part in parts):
            shown = text if DIGEST.fullmatch(digest) or not at else f"...@{digest}"  # no password
            raise InputError(f"{shown!r} is not an image such as HOST/NAME:TAG or HOST/NAME@DIGEST")
        return cls(host, path, "" if digest else tag or "latest", digest)

    @property
    def repository(self) -> str:
        return f"{self.host}/{self.path}"

    def __str__(self) -> str:
        return self.repository + (f"@{self.digest}" if self.digest else f":{self.tag}")
