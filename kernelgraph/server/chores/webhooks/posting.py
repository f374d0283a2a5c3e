"""Posts one message to a webhook, signed as Standard Webhooks describes."""

import asyncio
import re
import socket
from contextlib import suppress
from ipaddress import ip_address

import httpx2
import orjson
from standardwebhooks import Webhook as Signer

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.history import addresses
from kernelgraph.catalog.history.webhooks import Dialect, Webhook
from kernelgraph.server.chores.webhooks.dialects import Message, body_of

PATIENCE_SECONDS = 15


class Undelivered(Exception):
    def __init__(self, cause: str, wait: float = 0) -> None:
        """`wait` is the seconds that the receiver asked us to stay away for."""
        super().__init__(cause)
        self.wait = wait


class Gone(Undelivered):
    """The receiver says that the address does not exist. Discord restricts those who go on."""


class _PublicOnly(httpx2.AsyncHTTPTransport):
    """Connects to the very address that it checked, so a name cannot change in between."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        found = await _resolve(host)
        if not all(addresses.is_public(ip_address(each)) for each in found):
            raise Undelivered(f"its host {addresses.NOT_PUBLIC}")
        for address in found[:-1]:
            with suppress(httpx2.ConnectError):
                return await super().handle_async_request(_sent_to(address, request))
        return await super().handle_async_request(_sent_to(found[-1], request))


async def _resolve(host: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise httpx2.ConnectError(str(error)) from None
    return [str(each[4][0]) for each in found]


def _sent_to(address: str, request: httpx2.Request) -> httpx2.Request:
    """The `Host` header and the certificate still go by the name."""
    return httpx2.Request(
        request.method,
        request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
    )


def client(*, public_only: bool = False) -> httpx2.AsyncClient:
    """A redirect is not followed, since the receiver would then choose whom we post to.

    With `public_only` it uses no proxy, which would look the name up again.
    """
    return httpx2.AsyncClient(
        follow_redirects=False,
        timeout=None,
        headers={"user-agent": "kernelgraph"},
        transport=_PublicOnly() if public_only else None,
    )


async def post(client: httpx2.AsyncClient, webhook: Webhook, message: Message) -> int:
    """Gives the receiver's status, or raises `Undelivered`."""
    body, at = orjson.dumps(body_of(message, webhook.dialect)), now()
    headers = {
        "content-type": "application/json",
        "webhook-id": message.id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": Signer(webhook.secret).sign(message.id, at, body.decode()),
    }
    try:
        # The reply's body is never read, so a receiver cannot fill our memory.
        async with (
            asyncio.timeout(PATIENCE_SECONDS),
            client.stream("POST", _address(webhook), content=body, headers=headers) as reply,
        ):
            pass
    except TimeoutError:
        raise Undelivered(f"no answer in {PATIENCE_SECONDS} seconds") from None
    except (httpx2.ProtocolError, httpx2.InvalidURL) as error:
        # Their texts quote the address or the reply, and a reply may echo the secret path.
        raise Undelivered(f"{type(error).__name__}: no valid HTTP answer") from None
    except httpx2.HTTPError as error:
        raise Undelivered(cut(f"{type(error).__name__}: {error}".rstrip(": "))) from None
    if reply.is_success:
        return reply.status_code
    if reply.status_code in (httpx2.codes.NOT_FOUND, httpx2.codes.GONE):
        raise Gone(f"answered {reply.status_code}")
    wait = re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", reply.headers.get("retry-after", ""))
    redirect = ", a redirect, which is not followed" if 300 <= reply.status_code < 400 else ""
    raise Undelivered(f"answered {reply.status_code}{redirect}", float(wait[0]) if wait else 0)


def _address(webhook: Webhook) -> httpx2.URL:
    """Discord reports a message that it did not save only if we ask it to `wait`.

    The addresses that it hands out name no version of its API, and then a time to wait comes in
    milliseconds. From version 8 it comes in seconds.
    """
    if webhook.dialect is not Dialect.DISCORD:
        return httpx2.URL(webhook.url)
    versioned = re.sub(r"/api(/v\d+)?/webhooks/", "/api/v10/webhooks/", webhook.url, count=1)
    return httpx2.URL(versioned).copy_set_param("wait", "true")
