// Mounts GraphiQL. Subscriptions go over server-sent events, which need no further library.
const LOST = "The connection to the server was lost, so this subscription has stopped. Run it again, and pass the last event's cursor as `after` to miss nothing.";
const UNREACHABLE = "The server cannot be reached. Check that it is running, and run this again.";
const MOST_EVENTS = 100;
const HISTORIES = ["graphiql:queries", "graphiql:favorites", "graphiql:tabState"];
const PERSIST_HEADERS = "graphiql:shouldPersistHeaders";

// GraphiQL would print a thrown error with its stack, so a failure is given to it as a result.
const failure = (message) => ({ errors: [{ message }] });

// A header may hold a token. GraphiQL's history ignores the setting "Persist headers", and its tabs
// are saved after a delay, by which time the setting may be off.
function storable(key, value) {
  if (!HISTORIES.includes(key) || localStorage.getItem(PERSIST_HEADERS) === "true") return value;
  return JSON.stringify(JSON.parse(value), (name, inner) => (name === "headers" ? null : inner));
}

function forgetHeaders() {
  for (const key of HISTORIES.filter((key) => key in localStorage)) {
    try {
      storage.setItem(key, storage.getItem(key));
    } catch {
      storage.removeItem(key);
    }
  }
}

const storage = {
  getItem: (key) => localStorage.getItem(key),
  removeItem: (key) => localStorage.removeItem(key),
  setItem(key, value) {
    localStorage.setItem(key, storable(key, value));
    if (key === PERSIST_HEADERS) forgetHeaders();
  },
  clear() {
    for (const key of Object.keys(localStorage)) if (key.startsWith("graphiql:")) localStorage.removeItem(key);
  },
  get length() {
    return localStorage.length;
  },
};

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
  let sent;
  try {
    sent = new Headers(headers);
  } catch {
    return failure("A header cannot be sent, since its name or its value has a character that HTTP does not allow.");
  }
  sent.set("accept", "application/json, text/event-stream");
  sent.set("content-type", "application/json");
  const stop = new AbortController();
  const reply = await fetch(location.pathname, {
    method: "POST",
    headers: sent,
    body: JSON.stringify({ query, variables, operationName }),
    signal: stop.signal,
  }).catch(() => null);
  if (!reply) return failure(UNREACHABLE);
  if (!reply.headers.get("content-type")?.startsWith("text/event-stream")) {
    return reply.json().catch(() => failure(`The reply, with status ${reply.status}, is not whole or is not JSON. The server may be down.`));
  }
  return {
    subscribe(observer) {
      // Each result replaces the last one on the screen, so it has the earlier events too.
      let heard = { received: 0, newestFirst: [] };
      (async () => {
        for await (const answer of events(reply)) {
          heard = { received: heard.received + 1, newestFirst: [answer, ...heard.newestFirst].slice(0, MOST_EVENTS) };
          observer.next(heard);
        }
      })()
        .catch(() => stop.signal.aborted || observer.next({ ...failure(LOST), ...heard }))
        .then(() => stop.signal.aborted || observer.complete());
      return { unsubscribe: () => stop.abort() };
    },
  };
}

const linked = new URLSearchParams(location.search);
const examples = JSON.parse(document.getElementById("examples").textContent);
const opening = linked.has("query")
  ? { query: linked.get("query"), variables: linked.get("variables") ?? "" }
  : { defaultTabs: examples.map((query) => ({ query })) };

forgetHeaders();
ReactDOM.createRoot(document.getElementById("graphiql")).render(
  React.createElement(GraphiQL, { fetcher, storage, defaultEditorToolsVisibility: true, ...opening }),
);
