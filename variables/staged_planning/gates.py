"""What has to be true before a stage of a platform upgrade can end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from variables.model.bundles import Bundle
from variables.model.facts import BundleFact
from variables.model.faults import Names
from variables.model.openshift_limits import blocking_limit
from variables.model.requests import Member
from variables.model.scope import Scope
from variables.staged_planning.following import Following
from variables.staged_planning.member_graphs import MemberGraph, Node


class BlocksUpgrade(BundleFact, frozen=True, tag="blocks-upgrade"):
    needs: str
    """Its maxOpenShiftVersion."""
    to: str
    flaw: str = ""
    """Why OLM takes the limit for invalid, if it does."""


class Unlisted(BundleFact, frozen=True, tag="unlisted"):
    """The last catalog does not have the bundle in a channel that its request can follow."""

    channels: Names = ()
    versions: tuple[tuple[str, str], ...] = ()


class OutOfRange(BundleFact, frozen=True, tag="out-of-range"):
    range: str


def blocking(scopes: Sequence[Scope], stage: int, bundle: Bundle) -> BlocksUpgrade | None:
    scope, following = scopes[stage], scopes[stage + 1 :]
    if following and (limit := blocking_limit(bundle, scope.platform)):
        assert following[0].platform.openshift
        return BlocksUpgrade(limit.text, following[0].platform.openshift.text, limit.flaw)
    return None


def objection(scopes: Sequence[Scope], graph: MemberGraph, node: Node) -> BundleFact | None:
    if node.bundle is None:
        return None
    if node.stage < graph.last or not isinstance(graph, Following):
        return blocking(scopes, node.stage, node.bundle)
    request = graph.requests[-1]
    if not request.admits(node.bundle):
        return OutOfRange(str(request.range))
    return None if graph.lists(node) else Unlisted()


def can_end(scopes: Sequence[Scope], graph: MemberGraph, node: Node) -> bool:
    return objection(scopes, graph, node) is None


class Staying(MemberGraph):
    """A member that follows no channel, such as an orphan. It can still block an upgrade."""

    def __init__(self, member: Member, scopes: Sequence[Scope]) -> None:
        super().__init__(member, len(scopes))
        self._scopes = scopes

    def _next(self, node: Node) -> Iterator[Node]:
        return (other for other in super()._next(node) if can_end(self._scopes, self, other))
