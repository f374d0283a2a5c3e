"""A real OpenID provider, npm's oidc-provider, with kernelgraph beside it. Both are under https."""

import json
import os
import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from unittest.mock import patch

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bench.processes import Process, Server, wait_for

_CLIENT = {"client": "kernelgraph-pages", "secret": "only-for-tests", "audience": "kernelgraph"}


class Provider(Process):
    """`url` is the issuer, and `site` is where a browser reaches the server of `serving`.

    Tokens last `lifetime` seconds. Every sign-in gets a refresh token, unless the provider
    `needs_offline_access`, as OpenID Connect lets it.
    """

    def __init__(self, node_folder, folder, lifetime=300, needs_offline_access=False):
        self._folder, self._state = folder, {"people": {}, **_CLIENT}
        self._tell(lifetime=lifetime, needsOfflineAccess=needs_offline_access)
        _make_certificate(folder)
        super().__init__(["node", str(node_folder / "provider.js")], folder / "provider.log")
        urls = folder / "urls"
        try:
            wait_for(lambda: urls.exists() or self.child.poll() is not None, "the provider")
            assert urls.exists(), self.log.read_text()
        except BaseException:
            self.stop()
            raise
        self.url, self.site = urls.read_text().split()

    def set_person(self, login, name, *scopes):
        """A new name shows at the next renewal, and new scopes at the next sign-in."""
        self._tell(people=self._state["people"] | {login: {"name": name, "scopes": scopes}})

    @property
    def grants(self):
        """The grant type of each request for tokens that succeeded."""
        return re.findall(r"^Granted: (\w+)", self.log.read_text(), re.M)

    @contextmanager
    def serving(self, mongo_url, trusted=True, **settings):
        """Gives a server at `site`, which has room for one at a time."""
        usual = {
            "public_url": self.site,
            "oidc_issuer": self.url,
            "oidc_audience": _CLIENT["audience"],
            "oidc_client_id": _CLIENT["client"],
            "oidc_client_secret": _CLIENT["secret"],
        }
        trust = {"SSL_CERT_FILE": str(self._folder / "cert.pem")} if trusted else {}
        with patch.dict(os.environ, trust):
            server = Server(self._folder, mongo_url=mongo_url, **usual | settings)
        with server:
            self._tell(port=server.port)
            yield server
        assert "Traceback" not in server.log.read_text()

    def _tell(self, **changes):
        """The file is replaced whole, so that the provider never reads half of it."""
        self._state |= changes
        (new := self._folder / "state.new").write_text(json.dumps(self._state))
        new.replace(self._folder / "state.json")


def sign_in(page, name):
    """Goes from any page of kernelgraph to the provider, logs in as `name`, and comes back."""
    if not (button := page.get_by_role("link", name="Sign in with your account")).count():
        page.get_by_role("link", name="Sign in", exact=True).click()
    button.click()
    page.get_by_label("Login").fill(name)
    with page.expect_navigation():
        page.get_by_role("button", name="Log in").click()


def _make_certificate(folder):
    key, now, day = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), timedelta(days=1)
    name = x509.Name.from_rfc4514_string("CN=kernelgraph tests")
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - day)
        .not_valid_after(now + day)
        .add_extension(address, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "cert.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
