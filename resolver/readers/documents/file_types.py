"""Which files of a folder or an archive hold data."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from resolver.common.errors import InputError
from resolver.readers.documents.parsing import decode
from resolver.readers.transport.files import File

_DATA = re.compile(r".*\.(ya?ml|json|jsonl|ndjson)(\.(gz|xz|zst))?", re.IGNORECASE | re.DOTALL)
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|notice|changelog|makefile|owners|dockerfile|containerfile).*|.*~"
    r"|.*\.(md|rst|adoc|html?|log(\.[\w-]+)?|sh|py|go|tpl|tmpl|j2|dockerfile|png|jpe?g|svg"
    r"|bak|orig|rej|sw[op]|patch|diff|tar|tgz|txz|zip)(\.(gz|xz|zst))?",
    re.IGNORECASE | re.DOTALL,
)
_KEYS = "apiVersion|schema|defaultChannel|entries|properties"
_LOOKS_LIKE_DATA = re.compile(rf'^(- )?({_KEYS}):|\A\s*[{{\[].*?"({_KEYS})"\s*:', re.M | re.DOTALL)
_HEAD = 1 << 16


def is_data(file: File) -> bool:
    """Whether to parse a file: always if it was named directly, else by its name or its start."""
    if file.path is None or file.is_data:
        return True
    name = file.path.name
    if name.startswith(("._", ".#")):  # macOS's attributes and Emacs's locks
        return False
    if _DATA.fullmatch(name):
        return True
    if _NOT_DATA.fullmatch(name) or name == ".indexignore":
        return False
    try:
        head = file.head(_HEAD)
    except InputError:
        return False
    start = head.decode(json.detect_encoding(head), errors="replace")
    return "\0" not in start and bool(_LOOKS_LIKE_DATA.search(start))


def may_be_data(file: File) -> bool:
    """Whether the file's name allows it to be data."""
    return not (file.path and _NOT_DATA.fullmatch(file.path.name))


def affects_catalog(file: File) -> bool:
    return is_data(file) or (file.path is not None and file.path.name == ".indexignore")


def without_ignored(files: list[File]) -> list[File]:
    """Apply each ``.indexignore``: gitignore syntax, tested per file, the deepest one last."""
    lists = {f.path.parent: f for f in files if f.path and f.path.name == ".indexignore"}
    if not lists:
        return files
    from pathspec import GitIgnoreSpec

    specs = {}
    for folder, file in lists.items():
        lines = decode(file.read(), file.place).splitlines()
        try:
            specs[folder] = GitIgnoreSpec.from_lines(lines)
        except ValueError as error:
            raise InputError(f"{file.place}: {error}") from None

    def verdicts(file: File) -> Iterable[bool | None]:
        if file.path:
            for folder in filter(specs.__contains__, file.path.parents):
                yield specs[folder].check_file(str(file.path.relative_to(folder))).include

    return [f for f in files if not next((v for v in verdicts(f) if v is not None), False)]
