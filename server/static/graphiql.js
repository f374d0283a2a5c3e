// Mounts GraphiQL. Subscriptions go over server-sent events, which need no further library.
const endpoint = location.pathname;

function post(request, headers, accept, signal) {
  return fetch(endpoint, {
    method: "POST",
    headers: { ...headers, accept, "content-type": "application/json" },
    body: JSON.stringify(request),
    signal,
  });
}

async function* events(request, headers, signal) {
  const reply = await post(request, headers, "text/event-stream", signal);
  if (!reply.ok) return yield await reply.json();
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const messages = (pending + read.value).split("\n\n");
    pending = messages.pop();
    for (const message of messages) {
      const data = message.match(/^event: next\ndata: (.*)$/s);
      if (data) yield JSON.parse(data[1]);
    }
  }
}

function subscribe(request, headers) {
  return {
    subscribe(observer) {
      const stop = new AbortController();
      (async () => {
        for await (const answer of events(request, headers, stop.signal)) observer.next(answer);
        observer.complete();
      })().catch((error) => stop.signal.aborted || observer.error(error));
      return { unsubscribe: () => stop.abort() };
    },
  };
}

function fetcher(request, { headers, documentAST } = {}) {
  const operation = documentAST?.definitions.find(
    (each) => each.operation && (!request.operationName || each.name?.value === request.operationName),
  );
  if (operation?.operation === "subscription") return subscribe(request, headers);
  return post(request, headers, "application/json").then((reply) => reply.json());
}

const linked = new URLSearchParams(location.search);
const examples = JSON.parse(document.getElementById("examples").textContent);
const opening = linked.has("query")
  ? { query: linked.get("query"), variables: linked.get("variables") ?? "" }
  : { defaultTabs: examples.map((query) => ({ query })) };

ReactDOM.createRoot(document.getElementById("graphiql")).render(
  React.createElement(GraphiQL, { fetcher, defaultEditorToolsVisibility: true, ...opening }),
);
