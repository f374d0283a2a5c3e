// Keeps a leaderboard current: each event refetches the page and replaces its `data-live` parts.
const { endpoint, group, cursor } = document.currentScript.dataset;
const liveStatus = document.getElementById("live-status");
const cursors = { runPublished: cursor, leaderChanged: cursor };
let refreshing = false;
let latest = null;

async function refresh(eventCursor) {
  latest = eventCursor;
  if (refreshing) return;
  refreshing = true;
  while (latest) {
    const address = new URL(location);
    // The cursor makes the URL unique, so that no cache can return the old leaderboard.
    address.searchParams.set("event", latest);
    latest = null;
    const reply = await fetch(address).catch(() => null);
    if (reply?.ok) swap(new DOMParser().parseFromString(await reply.text(), "text/html"));
    else if (!reply || reply.status >= 429) latest ??= eventCursor;
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
  refreshing = false;
}

function swap(page) {
  for (const part of document.querySelectorAll("[data-live]")) {
    const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
    const fresh = page.getElementById(part.id);
    part.replaceWith(fresh);
    if (focused) fresh.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
}

function connect() {
  const address = new URL(endpoint, location);
  address.protocol = address.protocol.replace("http", "ws");
  const socket = new WebSocket(address, "graphql-transport-ws");
  const send = (message) => socket.send(JSON.stringify(message));
  socket.onopen = () => send({ type: "connection_init" });
  socket.onmessage = ({ data }) => {
    const { type, id, payload } = JSON.parse(data);
    if (type === "connection_ack") {
      liveStatus.textContent = "live";
      for (const [name, after] of Object.entries(cursors)) {
        const query = `subscription($group: ID, $after: String) {
          ${name}(filter: { comparisonGroup: $group }, after: $after) { cursor } }`;
        send({ type: "subscribe", id: name, payload: { query, variables: { group, after } } });
      }
    } else if (type === "next") {
      cursors[id] = payload.data[id].cursor;
      refresh(cursors[id]);
    } else if (type === "error") {
      liveStatus.textContent = "not live: reload for new runs";
    }
  };
  socket.onclose = () => {
    liveStatus.textContent = "reconnecting";
    setTimeout(connect, 1000 + Math.random() * 3000);
  };
}

connect();
