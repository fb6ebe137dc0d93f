"""The grammar of image references, as docker and opm have it."""

from __future__ import annotations

import re
from typing import NamedTuple

from resolver.common.errors import InputError

DOCKER_HUB = "docker.io"
DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}")

_PART = r"[a-z0-9]++(?:(?:\.|__?|-+)[a-z0-9]++)*+"
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_HOST = rf"localhost|(?=[^/]*[.:])(?:{_LABEL}(?:\.{_LABEL})*+|\[[0-9A-Fa-f:]+\])(?::\d+)?"
_REFERENCE = re.compile(
    rf"(?![0-9a-f]{{64}}\Z)(?:(?P<host>{_HOST})/)?(?P<path>{_PART}(?:/{_PART})*+)"
    rf"(?::(?P<tag>\w[\w.-]{{0,127}}))?(?:@(?P<digest>{DIGEST.pattern}))?",
    re.ASCII,
)
_LONGEST_NAME = 255


def match_image(text: str) -> re.Match[str] | None:
    """The ``host``, ``path``, ``tag`` and ``digest`` as written. None if the text is no image."""
    found = _REFERENCE.fullmatch(text) if len(text) < 4 * _LONGEST_NAME else None
    return found if found and found.end("path") <= _LONGEST_NAME else None


def is_image(text: str) -> bool:
    return match_image(text) is not None


class Reference(NamedTuple):
    host: str
    path: str
    tag: str = ""
    digest: str = ""

    @classmethod
    def parse(cls, text: str) -> Reference:
        """Fills in docker's defaults, and drops a tag beside a digest. Raises InputError."""
        found = match_image(text)
        host, path, tag, digest = found.groups("") if found else ("", "", "", "")
        # A malformed host, such as a_b.example.com, must not become a path on Docker Hub.
        if not found or (not host and re.match(r"[^/]*\.[^/]*/", path)):
            _, at, rest = text.partition("@")  # a password may come before the @
            shown = text if DIGEST.fullmatch(rest) or not at else f"...@{rest}"
            raise InputError(f"{shown!r} is not an image such as HOST/NAME:TAG or HOST/NAME@DIGEST")
        if host in ("", DOCKER_HUB, "index.docker.io"):
            host, path = DOCKER_HUB, path if "/" in path else f"library/{path}"
        return cls(host, path, "" if digest else tag or "latest", digest)

    @property
    def repository(self) -> str:
        return f"{self.host}/{self.path}"

    def __str__(self) -> str:
        return self.repository + (f"@{self.digest}" if self.digest else f":{self.tag}")
