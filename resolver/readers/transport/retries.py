"""When a server is asked again, and for how long a run waits for that."""

from __future__ import annotations

from http import HTTPStatus
from typing import Any, Self

import urllib3
from urllib3 import exceptions

from resolver.readers.transport.location import Patience

_MOST_REDIRECTS = 10
_LONGEST_WAIT = 30


class BusyRetry(urllib3.Retry):
    """Follows redirects and retries after a 429, but retries no failure."""

    _patience: Patience

    @classmethod
    def of(cls, retries: int, patience: Patience) -> BusyRetry:
        never = cls(None, connect=0, read=0, other=0, allowed_methods=None, raise_on_status=False)
        never._patience = patience
        return never.new(
            redirect=_MOST_REDIRECTS,
            status=retries,
            status_forcelist=[HTTPStatus.TOO_MANY_REQUESTS],
            backoff_factor=1,
            backoff_max=_LONGEST_WAIT,
            retry_after_max=_LONGEST_WAIT,
        )

    def new(self, **changes: Any) -> Self:
        retry = super().new(**changes)
        retry._patience = self._patience
        return retry

    def increment(self, *arguments: Any, **options: Any) -> Self:
        """The tries also run out when the next wait is longer than the run's patience."""
        retry, response = super().increment(*arguments, **options), options.get("response")
        if response is None:
            return retry
        if not self._patience.spend(retry.get_retry_after(response) or retry.get_backoff_time()):
            raise exceptions.MaxRetryError(options.get("_pool"), None)  # type: ignore[arg-type]
        return retry

    def parse_retry_after(self, retry_after: str) -> float:
        try:
            return super().parse_retry_after(retry_after)
        except exceptions.InvalidHeader:
            return 0  # the backoff applies
