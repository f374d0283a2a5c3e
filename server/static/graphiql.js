// Mounts GraphiQL. Subscriptions go over server-sent events, which need no further library.
const LOST = "The connection to the server was lost, so this subscription has stopped. Run it again, and pass the last event's cursor as `after` to miss nothing.";

async function* events(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const messages = (pending + read.value).split("\n\n");
    pending = messages.pop();
    for (const message of messages) {
      const data = message.match(/^event: next\ndata: (.*)$/s);
      if (data) yield JSON.parse(data[1]);
      if (message.startsWith("event: complete")) return;
    }
  }
  throw new Error(LOST);
}

async function fetcher({ query, variables, operationName }, { headers } = {}) {
  // Just after a switch of tabs, GraphiQL still passes the previous tab's operation name.
  const defined = new RegExp(`(query|mutation|subscription)\\s+${operationName}\\b`);
  if (!defined.test(query)) operationName = null;
  // A header's name may come in any letter case, and `set` replaces it where a plain object would not.
  const sent = new Headers(headers);
  sent.set("accept", "application/json, text/event-stream");
  sent.set("content-type", "application/json");
  const stop = new AbortController();
  const reply = await fetch(location.pathname, {
    method: "POST",
    headers: sent,
    body: JSON.stringify({ query, variables, operationName }),
    signal: stop.signal,
  });
  if (!reply.headers.get("content-type").startsWith("text/event-stream")) return reply.json();
  return {
    subscribe(observer) {
      (async () => {
        for await (const answer of events(reply)) observer.next(answer);
        observer.complete();
      })().catch(() => stop.signal.aborted || observer.error({ message: LOST }));
      return { unsubscribe: () => stop.abort() };
    },
  };
}

const linked = new URLSearchParams(location.search);
const examples = JSON.parse(document.getElementById("examples").textContent);
const opening = linked.has("query")
  ? { query: linked.get("query"), variables: linked.get("variables") ?? "" }
  : { defaultTabs: examples.map((query) => ({ query })) };

ReactDOM.createRoot(document.getElementById("graphiql")).render(
  React.createElement(GraphiQL, { fetcher, defaultEditorToolsVisibility: true, ...opening }),
);
