"""``why``: why a package is installed and not moving, or why a version was not chosen."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Unpack

from resolver.input.options import Options
from resolver.kinds.registry import context_of, read
from resolver.kube.inventory import Objects
from resolver.questions.answer import answer
from resolver.results.models import Answer
from variables.model.catalog import Catalog


def why(
    catalogs: Iterable[Catalog],
    objects: Objects,
    package: str,
    version: str | None = None,
    **options: Unpack[Options],
) -> Answer:
    """Explain the next step for one package or, given a version, why that one is not chosen.

    ``version`` may also be a bundle's name. The answer covers each scope that has the package,
    and carries the warnings about it. Raises InputError and Timeout.
    """
    context = context_of(catalogs, objects, options)
    return answer(context, read(context), package, version)
