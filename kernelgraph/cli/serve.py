"""`kernelgraph serve`."""

import logging
import logging.config
import os
import socket
import tempfile
from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer
import uvicorn
from uvicorn.supervisors import Multiprocess

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.cli.common.database import with_store
from kernelgraph.cli.common.output import say
from kernelgraph.db.admin import served
from kernelgraph.db.engine.store import Store
from kernelgraph.server import logs, metrics
from kernelgraph.server.demo import history
from kernelgraph.server.demo.seed import seed
from kernelgraph.server.runtime import mongo_url
from kernelgraph.server.settings import PREFIX, Settings

_GRACE_SECONDS = 6
_UNREAD_SECONDS = 60


class _Supervisor(Multiprocess):
    """Prometheus would go on counting the subscribers of a worker that has died."""

    _workers: frozenset[int] = frozenset()

    def keep_subprocess_alive(self) -> None:
        known = self._workers | self._living()
        super().keep_subprocess_alive()
        self._workers = self._living()
        for pid in known - self._workers:
            metrics.forget_worker(pid)

    def _living(self) -> frozenset[int]:
        return frozenset(process.pid for process in self.processes if process.pid)


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 listens on every interface.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes.")] = 1,
    demo: Annotated[bool, typer.Option("--demo", help="Serve example data, kept apart.")] = False,
) -> None:
    """Serve the API, GraphiQL and the pages."""
    settings = Settings.load()
    logging.config.dictConfig(logs.configuration(settings.log_format))
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
        # Workers are processes of their own, and read all of this from the environment.
        os.environ[f"{PREFIX}MONGO_URL"] = stack.enter_context(mongo_url(settings))
        os.environ[f"{PREFIX}DEMO"] = str(demo or settings.demo)
        if "public_url" not in settings.model_fields_set:
            os.environ[f"{PREFIX}PUBLIC_URL"] = address
        if workers > 1:
            os.environ[metrics.SHARED_FOLDER] = stack.enter_context(tempfile.TemporaryDirectory())
        settings = Settings.load()
        # Opening it here gives a clear error for a bad database, before any worker starts.
        token = with_store(partial(_prepare, settings), settings)
        listener.listen(2048)
        _greet(address, token, settings)
        config = uvicorn.Config(
            "kernelgraph.server.app:create_app",
            factory=True,
            workers=workers,
            lifespan="on",
            log_config=logs.configuration(settings.log_format),
            access_log=False,
            server_header=False,
            proxy_headers=bool(settings.trusted_proxies),
            forwarded_allow_ips=settings.trusted_proxies,
            ws_max_size=settings.max_request_bytes,
            ws_per_message_deflate=False,  # Compression would double each subscriber's memory.
            timeout_graceful_shutdown=_GRACE_SECONDS,
            timeout_worker_healthcheck=30,
        )
        if workers > 1:
            _Supervisor(config, sockets=[listener]).run()
            return
        server = uvicorn.Server(config)
        server.run(sockets=[listener])
        if not server.started:
            raise typer.Exit(1)


async def _prepare(settings: Settings, store: Store) -> str:
    """Gives the demo's token, if this is the demo."""
    is_chosen = "read_access" in settings.model_fields_set
    if settings.read_access == "token":
        await served.note_private(store.connection)
    elif not is_chosen and await served.was_private(store.connection):
        raise ExpectedError(
            f"This database has been served privately. Set {PREFIX}READ_ACCESS to token to keep "
            "it so, or to public to let everyone read it."
        )
    await served.note_address(store.connection, settings.options().public_url)
    return await seed(store) if settings.demo else ""


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    # Uvicorn keeps a connection and its unsent reply for ever if the client stops reading.
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_SECONDS * 1000)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise ExpectedError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port "
            "(or make run PORT=8123)."
        ) from None
    listener.set_inheritable(True)
    return listener


def _greet(address: str, token: str, settings: Settings) -> None:
    if settings.log_format == "json":
        logging.getLogger("kernelgraph").info("Serving at %s", address)
    else:
        say(f"kernelgraph is at {address}")
        say(f"GraphiQL is at    {address}/graphql")
    if token:
        say()
        say("This is the demo: four real runs and some made-up groups, in a database of its own.")
        say(f"A regression to find:    {address}/projects/{history.PROJECT}/history")
        say(f"A token that may attest: {token}")
        say()
        say("For the real catalog:  make run CATALOG=kernelindex")
        say("                  or:  kernelgraph import kernelindex && kernelgraph serve")
