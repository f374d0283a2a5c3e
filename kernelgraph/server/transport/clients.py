"""Who a client is, and how much it may ask of one worker."""

import ipaddress
import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import LRUCache
from starlette.types import Scope

from kernelgraph.catalog.common.errors import Busy, LimitExceeded, RateLimited
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.server.transport.cookies import sign_in_of
from kernelgraph.server.transport.headers import header

_REMEMBERED_CLIENTS = 50_000
MOST_EXPORTS = 2


def address_of(scope: Scope) -> str:
    """The client's address, which Uvicorn takes from the forwarded headers of a trusted proxy.

    One IPv6 client owns a whole /64 network, so that network is its address.
    """
    host: str = (scope.get("client") or ("unknown",))[0]
    if ":" not in host:
        return host
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return host
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


def caller_of(scope: Scope, authorization: str | None = None) -> Caller:
    if authorization is None:
        authorization = header(scope, b"authorization")
    words = authorization.split()
    is_bearer = len(words) == 2 and words[0].lower() == "bearer"
    token = words[1] if is_bearer else authorization.strip()
    sign_in = None if token else sign_in_of(scope)
    traceparent = header(scope, b"traceparent")
    return Caller(address_of(scope), token or None, traceparent or None, sign_in=sign_in)


class TooManyRequests(RateLimited):
    def __init__(self, requests: int, seconds: int, wait: float) -> None:
        self.retry_after = math.ceil(wait)
        super().__init__(
            f"One client may send {requests:,} requests in {seconds} s (KERNELGRAPH_RATE_LIMIT). "
            f"Try again in {self.retry_after} s."
        )


class Clients:
    def __init__(self, rate: tuple[int, int] | None, most_sockets: int) -> None:
        self._rate, self._most_sockets = rate, most_sockets
        self._paid_until: LRUCache[str, float] = LRUCache(_REMEMBERED_CLIENTS)
        self._sockets: Counter[str] = Counter()
        self._exporting: set[str] = set()

    def admit(self, address: str) -> None:
        """A client may send a whole period's requests at once, and is then held to the rate."""
        if self._rate is None:
            return
        (requests, seconds), moment = self._rate, time.monotonic()
        paid_until = max(self._paid_until.get(address, 0), moment) + seconds / requests
        if (early := paid_until - moment - seconds) > 1e-6:
            raise TooManyRequests(requests, seconds, early)
        self._paid_until[address] = paid_until

    @contextmanager
    def socket(self, address: str) -> Iterator[None]:
        """Counts a WebSocket, or a stream of server-sent events, against its client's limit."""
        if self._sockets[address] >= self._most_sockets:
            raise LimitExceeded(
                f"One client may open {self._most_sockets:,} sockets "
                "(KERNELGRAPH_MAX_SOCKETS_PER_CLIENT)"
            )
        self._sockets[address] += 1
        try:
            yield
        finally:
            self._sockets[address] -= 1
            if not self._sockets[address]:
                del self._sockets[address]

    @contextmanager
    def export(self, address: str) -> Iterator[None]:
        """Holds one of the worker's few places for an export."""
        if address in self._exporting:
            raise Busy("One client may run one export at a time. Wait for yours to end.")
        if len(self._exporting) >= MOST_EXPORTS:
            raise Busy("The server is busy with other exports. Try again shortly.")
        self._exporting.add(address)
        try:
            yield
        finally:
            self._exporting.remove(address)
