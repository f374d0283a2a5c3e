"""GitHub's OAuth on 127.0.0.1, at the addresses of an Enterprise Server."""

import base64
import hashlib
import html
import json
import re
import secrets
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2

from bench.processes import Server

CLIENT, SECRET = "Ov23liKernelgraph", "only-for-tests"
_DENIED = {"error": "access_denied", "error_description": "The user has denied your application."}


class GitHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.codes, self.tokens = {}, {}
        self.reset()

    def reset(self):
        self.secret, self.failing = SECRET, None  # The path `failing` answers with status 503.
        self.log_in("octocat")

    def log_in(self, login, id=None):
        """Says who is at the browser that comes next."""
        id = id or zlib.crc32(login.encode())
        self.user = {"id": id, "login": login, "name": "Mona Lisa", "email": f"{id}@mail.example"}

    @property
    def settings(self):
        return {"github_url": self.url, "github_client_id": CLIENT, "github_client_secret": SECRET}

    def grant(self, form):
        """The answer of the token endpoint. A code works once."""
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT, self.secret):
            return _error("incorrect_client_credentials", "The client_secret is incorrect.")
        asked, user = self.codes.pop(form.get("code"), (None, None))
        if asked is None:
            return _error("bad_verification_code", "The code passed is incorrect or expired.")
        if form.get("redirect_uri") != asked["redirect_uri"]:
            return _error("redirect_uri_mismatch", "The redirect_uri MUST match.")
        hashed = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        challenge = base64.urlsafe_b64encode(hashed).decode().rstrip("=")
        if (asked.get("code_challenge_method"), asked.get("code_challenge")) != ("S256", challenge):
            return _error("invalid_grant", "The code_verifier does not match the code_challenge.")
        self.tokens[token := f"gho_{secrets.token_hex(18)}"] = user
        return {"access_token": token, "scope": asked.get("scope", ""), "token_type": "bearer"}


def _error(name, description):
    return {"error": name, "error_description": description, "error_uri": "https://docs.example"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        github, (_, _, path, query, _) = self.server, urlsplit(self.path)
        asked = dict(parse_qsl(query))
        if path == github.failing:
            self.reply(503, "<title>Unicorn!</title>", "text/html")
        elif path == "/login/oauth/authorize" and asked.get("client_id") == CLIENT:
            github.codes[code := secrets.token_hex(10)] = asked, github.user
            links = [
                f'<a href="{asked["redirect_uri"]}?{html.escape(urlencode(answer))}">{text}</a>'
                for text, given in (("Authorize", {"code": code}), ("Cancel", _DENIED))
                for answer in [given | {"state": asked["state"]}]
            ]
            self.reply(200, f"<title>GitHub</title>{' '.join(links)}", "text/html")
        elif path != "/api/v3/user":
            self.reply(404, json.dumps({"message": "Not Found"}))
        elif user := github.tokens.get(self.headers.get("authorization", "").partition(" ")[2]):
            self.reply(200, json.dumps(user))
        else:
            self.reply(401, json.dumps({"message": "Bad credentials"}))

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        if self.path == self.server.failing:
            self.reply(503, "<title>Unicorn!</title>", "text/html")
        elif self.path != "/login/oauth/access_token":
            self.reply(404, json.dumps({"message": "Not Found"}))
        # Even a refusal has status 200.
        elif "application/json" in self.headers.get("accept", ""):
            self.reply(200, json.dumps(self.server.grant(form)))
        else:
            self.reply(200, urlencode(self.server.grant(form)), "application/x-www-form-urlencoded")

    def reply(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def server_with_github(folder, mongo_url, **settings):
    """A server whose `github` is the stand-in, and whose `admin` is a moderator's token."""
    with GitHub() as github:
        threading.Thread(target=github.serve_forever, args=[0.02], daemon=True).start()
        try:
            with Server(folder, mongo_url=mongo_url, **github.settings | settings) as server:
                server.github = github
                server.admin = server.token("admin", "read", "attest", "publish", "moderate")
                yield server
        finally:
            github.shutdown()
    assert "Traceback" not in server.log.read_text()


def way_back(client, choice="Authorize", next="/"):
    """The address to which GitHub sends a person who has made this choice."""
    at_github = client.get("/sign-in/github", params={"next": next}, follow_redirects=True)
    return html.unescape(re.search(f'href="([^"]*)">{choice}', at_github.text)[1])


@contextmanager
def visitors(server):
    """Gives a function that opens a client with cookies, for a login or a token or nobody."""
    opened = []

    def visitor(login=None, id=None, token=None):
        headers = {"accept": "text/html, */*"}
        opened.append(httpx2.Client(base_url=server.url, headers=headers, follow_redirects=True))
        if login:
            server.github.log_in(login, id)
            opened[-1].get(way_back(opened[-1]))
        elif token:
            opened[-1].post("/sign-in", data={"token": token})
        return opened[-1]

    server.github.reset()
    try:
        yield visitor
    finally:
        for each in opened:
            each.close()
