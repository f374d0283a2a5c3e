import gc
import itertools
import json
import os
import shutil
import subprocess
import sys
from functools import cache
from keyword import iskeyword
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpcore2
import httpx2
import pytest
from playwright.sync_api import sync_playwright
from pymongo import MongoClient

from bench import clients
from bench.processes import KERNELGRAPH, Server, command, mongod_path
from kernelgraph.catalog.common.garbage import tune_for_worker
from kernelgraph.cli.main import COMMANDS
from kernelgraph.db.admin.embedded import EmbeddedMongo
from kernelgraph.db.engine.copies import COPIES, HELD
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.engine.table import COUNTERS
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.resolvers.service import open_store
from tests.support.api import ROOT, SHARED, Cli, api_over, open_api, sharing_graphql_types
from tests.support.forking import forked

_databases = itertools.count()
_UNWANTED_FEATURES = (
    # Each window would render the address bar's menus, which takes half a second.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "AimEnabled"),
    # Our list replaces Playwright's, so it repeats those that bear on our pages.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "AvoidCorsURLLoaderRestartOnRedirect"),
    *("DestroyProfileOnBrowserClose", "PaintHolding", "ThirdPartyStoragePartitioning"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "LensOverlay", "MediaRouter"),
    *("NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch"),
)
_LONG = ("bulk", "cluster", "install")


@pytest.fixture(scope="session", autouse=True)
def _forked_commands():
    commands = [f"cli.{name}_" if iskeyword(name) else f"cli.{name}" for name in COMMANDS]
    modules = [f"kernelgraph.{name}" for name in ("cli.main", "server.app", *commands)]
    with forked([sys.executable], modules) as program:
        KERNELGRAPH[:] = program
        yield


@pytest.fixture(scope="session", autouse=True)
def _made_once():
    """Each HTTP client would read every certificate, and each schema convert every type."""
    certificates = patch("httpcore2.default_ssl_context", cache(httpcore2.default_ssl_context))
    with certificates, sharing_graphql_types():
        yield


@pytest.fixture(scope="session")
def mongo(tmp_path_factory):
    """Gives the URL of a named database on a real MongoDB."""
    # Each write waits for the disk, and memory is quicker where it has the room.
    memory = Path("/dev/shm")
    has_room = memory.is_dir() and shutil.disk_usage(memory).free > 6 << 30
    with (
        TemporaryDirectory(dir=memory if has_room else tmp_path_factory.getbasetemp()) as folder,
        EmbeddedMongo(Path(folder), mongod_path).running() as url,
    ):
        yield lambda name: url.replace("/?", f"/{name}?")


@pytest.fixture
def new_url(mongo):
    url = mongo(f"test{next(_databases)}")
    yield url
    with MongoClient(url) as client:
        client.drop_database(client.get_default_database())


@pytest.fixture(scope="session")
def _shared_client(mongo):
    with MongoClient(mongo("shared"), tz_aware=True) as client:
        yield client


@pytest.fixture
def database(_shared_client):
    """Emptied for each test, which is far quicker than building its indexes again."""
    shared = _shared_client.shared
    for table in [*(noun.table for noun in NOUNS), EVENTS, COPIES]:
        shared[table.name].delete_many({})
    shared.meta.delete_one({"_id": "served at"})
    shared.meta.update_one(COUNTERS, {"$set": {"events": 0, "runs": 0, HELD: []}})
    return shared


@pytest.fixture
async def store(mongo, database):
    async with open_store(mongo("shared")) as opened:
        yield opened


@pytest.fixture
async def api(store):
    async with api_over(store) as opened:
        yield opened


@pytest.fixture
def cli(mongo, database, monkeypatch, tmp_path):
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", mongo("shared"))
    monkeypatch.delenv("KERNELGRAPH_TOKEN", raising=False)
    monkeypatch.chdir(tmp_path)
    return Cli(tmp_path)


@pytest.fixture(scope="module")
def server(mongo, tmp_path_factory):
    url = mongo(f"served{next(_databases)}")
    with Server(tmp_path_factory.mktemp("server"), mongo_url=url) as running:
        running.admin = running.token("admin", "attest", "publish", "moderate", "rerun")
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
async def admin(server):
    async with clients.Http(server.url, server.admin) as ask:
        yield ask


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the folder ../shared, with KernelIndex's catalog and samples")
    return SHARED


@pytest.fixture(scope="session")
def export(shared) -> Path:
    return next(shared.glob("catalog/catalog-*.jsonl.zst"))


@pytest.fixture(scope="session")
def catalog_url(mongo, export):
    """The real catalog. Tests leave it as it is."""
    done = command("import", export, "--json", mongo_url=mongo("catalog"))
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert summary["runs"] == {"created": 7857, "unchanged": 0, "skipped": 0, "refused": 0}
    assert summary["notRead"]["serving_runs"] == 722
    return mongo("catalog")


@pytest.fixture
async def catalog(catalog_url):
    async with open_api(catalog_url) as opened:
        yield opened


@pytest.fixture(scope="session")
def node_folder(tmp_path_factory):
    """A folder in which the npm packages of tests/node can be imported."""
    assert shutil.which("npm"), "`make test` installs Node.js where it is missing"
    folder = shutil.copytree(ROOT / "tests/node", tmp_path_factory.mktemp("npm") / "node")
    install = ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", "--ignore-scripts"]
    subprocess.run(install, cwd=folder, check=True, capture_output=True, timeout=300)
    return folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # Emulating a GPU, and optimising scripts that run once, both cost more than they save.
        arguments = ["--disable-gpu", "--disable-software-rasterizer"]
        arguments += ["--js-flags=--max-optimized-bytecode-size=0"]
        arguments += [f"--disable-features={','.join(_UNWANTED_FEATURES)}"]
        arguments += ["--no-sandbox"] if os.getuid() == 0 else []
        opened = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=arguments
        )
        yield opened
        opened.close()


@pytest.fixture
def get(server):
    with httpx2.Client(base_url=server.url, follow_redirects=True) as client:
        yield client.get


def pytest_addoption(parser):
    parser.addoption("--fuzz", type=int, default=200, help="rounds of each seeded fuzz test")


@pytest.fixture
def fuzz_rounds(request):
    return request.config.getoption("--fuzz")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Python would otherwise search all that was imported for garbage, over and over."""
    gc.disable()
    try:
        return (yield)
    finally:
        tune_for_worker()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a slow fixture go to one worker, so that it is set up only once.

    Xdist hands out such groups first. Other long tests come next, so that none is left to the end.
    """
    for item in items:
        if "catalog_url" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("catalog"))
            item.add_marker(pytest.mark.bulk)
        elif "light" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("light"))
        elif {"server", "browser", "site", "releases", "routers", "ways"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    long = {item.path for item in items if any(map(item.get_closest_marker, _LONG))}
    items.sort(key=lambda item: item.path not in long)
