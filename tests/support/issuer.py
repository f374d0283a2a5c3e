"""An OpenID Connect issuer on 127.0.0.1, which holds its clients to the code flow with PKCE."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

KEY, ALGORITHM = ec.generate_private_key(ec.SECP521R1()), "ES512"
CLIENT = "kernelgraph-pages"
_DISCOVERY = {
    "jwks_uri": "/keys",
    "authorization_endpoint": "/authorize",
    "token_endpoint": "/token",
}


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.person = {"sub": "user-4711", "preferred_username": "lab-7"}
        self.scope, self.lifetime, self.refreshes = "attest", 300, True
        self.codes, self.refresh_tokens = {}, set()

    @property
    def settings(self):
        return {"oidc_issuer": self.url, "oidc_audience": "kernelgraph", "oidc_client_id": CLIENT}

    def token(self, **claims):
        usual = {"iss": self.url, "aud": "kernelgraph", "exp": time.time() + self.lifetime}
        return jwt.encode({**usual, "sub": self.person["sub"], **claims}, KEY, ALGORITHM)

    def grant(self, form):
        """The answer of the token endpoint. A code or a refresh token works once."""
        nonce = {}
        if form["grant_type"] == "authorization_code":
            asked = self.codes.pop(form["code"], {})
            hashed = hashlib.sha256(form["code_verifier"].encode()).digest()
            challenge = base64.urlsafe_b64encode(hashed).decode().rstrip("=")
            sent = {"code_challenge": challenge, "redirect_uri": form["redirect_uri"]}
            if not sent.items() <= asked.items():
                return 400, {"error": "invalid_grant"}
            nonce = {"nonce": asked["nonce"]}
        elif form["refresh_token"] in self.refresh_tokens:
            self.refresh_tokens.remove(form["refresh_token"])
        else:
            return 400, {"error": "invalid_grant"}
        answer = {
            "token_type": "Bearer",
            "access_token": self.token(scope=self.scope),
            "id_token": self.token(**{"aud": CLIENT, **nonce, **self.person}),
        }
        if self.refreshes:
            answer["refresh_token"] = secrets.token_hex()
            self.refresh_tokens.add(answer["refresh_token"])
        return 200, answer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer, (_, _, path, query, _) = self.server, urlsplit(self.path)
        if path == "/authorize":
            asked, code = dict(parse_qsl(query)), secrets.token_hex()
            issuer.codes[code] = asked
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            self.reply(200, f'<title>Issuer</title><a href="{back}">Allow</a>', "text/html")
        elif path == "/keys":
            key = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
            self.reply(200, json.dumps({"keys": [key]}))
        else:
            self.reply(200, json.dumps({k: issuer.url + v for k, v in _DISCOVERY.items()}))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        status, answer = self.server.grant(form)
        self.reply(status, json.dumps(answer))

    def reply(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_issuer():
    with Issuer() as issuer:
        threading.Thread(target=issuer.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield issuer
        finally:
            issuer.shutdown()
