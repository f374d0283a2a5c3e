import os
import shutil
import subprocess

import httpx
import pytest
from playwright.sync_api import sync_playwright

from tests.support import ROOT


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
        arguments = ["--no-sandbox"] if os.getuid() == 0 else []
        opened = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=arguments
        )
        yield opened
        opened.close()


@pytest.fixture
def get(server):
    with httpx.Client(base_url=server.url, follow_redirects=True) as client:
        yield client.get
