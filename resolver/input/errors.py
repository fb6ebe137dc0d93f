"""Input that cannot be read."""

from __future__ import annotations

Path = tuple[str | int, ...]


class InputError(ValueError):
    """Input that cannot be read. The message names the file, the place and the cause."""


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
