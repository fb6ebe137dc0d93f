"""Input that cannot be read."""

from __future__ import annotations

import os
import re

Path = tuple[str | int, ...]


_NOT_A_DIGEST = r"@(?!sha\d+:)"
_CREDENTIALS = re.compile(
    rf"(?<=://)(?:[^\s/:@]*:(?!\d+/)\S*|[^\s/]+){_NOT_A_DIGEST}"  # https://user:password@
    rf"|(?<![^\s'\"=(])[\w.%+-]+:(?!//|\d+/)\S+{_NOT_A_DIGEST}(?=[\w.-]+[:/])"  # with no scheme
)
_QUERY = re.compile(r"(://[^\s?#]*)[?#]\S*?(?=[:,;.'\")]*(?:\s|$))")


def without_secrets(text: str) -> str:
    """The text without the user, the password and the query of any URL in it."""
    if "@" not in text and "://" not in text:
        return text
    return _QUERY.sub(r"\1", _CREDENTIALS.sub("", text))


def place_of(source: str) -> str:
    """What to call a source in a message. What is no file may be a URL, or a misspelt one."""
    if os.path.lexists(source):
        return source
    bare = re.sub(r"\?[^=@]*=[^@]*$", "", source)
    return without_secrets(re.sub(r"\s", "%20", bare) if "://" in bare else bare)


class InputError(ValueError):
    """Input that cannot be read. The message names the file, the place and the cause."""

    def __init__(self, message: object = "") -> None:
        super().__init__(without_secrets(str(message)))


class FieldError(Exception):
    """A field is missing or has the wrong shape. Whoever catches this knows the file."""

    def __init__(self, path: Path, problem: str, unquoted: object = None) -> None:
        super().__init__(path, problem)
        self.path = path
        self.problem = problem
        self.unquoted = unquoted  # the number or boolean that was found in place of text

    @property
    def field(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).removeprefix(".")

    def describe(self, spelling: str | None = None) -> str:
        """``spelling`` is the value as the file has it: YAML has read 4.10 as 4.1."""
        text = f"{self.field or 'the object'} {self.problem}"
        if self.unquoted is None:
            return text
        return (
            f'{text}; put it in quotes: "{spelling}"' if spelling else f"{text}; put it in quotes"
        )

    def __str__(self) -> str:
        return self.describe()
