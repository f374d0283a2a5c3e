import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from bench import clients
from bench.factories import entry
from bench.processes import Server
from kernelgraph.server import tracing

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture
def collected(monkeypatch):
    """What a collector on this machine receives by OTLP."""
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            received.append(ExportTraceServiceRequest.FromString(body))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{httpd.server_port}")
        yield received
        httpd.shutdown()


async def test_a_trace_reaches_a_collector_without_tokens_or_variables(
    api, mongo, collected, tmp_path
):
    token, after = await api.token(), await api("{ eventCursor }")
    await api.publish(entry())
    query = """query Traced($text: String!, $after: String) {  # secret comment
      a: search(query: $text) { problems } b: search(query: "secret literal") { problems }
      run(id: "TOKEN") { id } reports(after: $after) { totalCount } }""".replace("TOKEN", token)
    asked = {"query": query, "variables": {"text": "secret variable", "after": "secret cursor"}}
    with Server(tmp_path, mongo_url=mongo("shared")) as server:
        async with (
            clients.Http(server.url, token) as ask,
            clients.socket(server.url, token) as socket,
        ):
            parent = {"traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"}
            reply = await ask.client.post("/graphql", json=asked, headers=parent)
            assert "secret cursor" in reply.json()["errors"][0]["message"]
            await socket.start(
                "subscription Live($c: String) { runPublished(after: $c) { cursor } }", c=after
            )
            await socket.next()
            await socket.start("{ secret syntax error")
            await socket.message()
    scopes = [s for each in collected for r in each.resource_spans for s in r.scope_spans]
    spans = {span.name: span for scope in scopes for span in scope.spans}
    assert spans.keys() >= {"GraphQL Query: Traced", "GraphQL Query: Live", "GraphQL Parsing"}
    assert spans["GraphQL Resolving: search"].trace_id.hex() == TRACE
    assert spans["GraphQL Resolving: reports"].status.message == "Invalid"
    assert r"search(query: \"\")" in str(spans["GraphQL Query: Traced"])
    assert 'string_value: "kernelgraph"' in str(collected[0].resource_spans[0].resource)
    assert [word for word in ("secret", token, after) if word in "".join(map(str, collected))] == []
    assert "Traceback" not in server.log.read_text()


def test_without_the_extra_the_variables_give_a_warning(monkeypatch, caplog):
    assert tracing.extensions() == []
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    monkeypatch.setitem(sys.modules, "kernelgraph.server.tracing.spans", None)
    assert tracing.extensions() == []
    assert "[otel]" in caplog.text
