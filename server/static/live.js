// Keeps a leaderboard current: each event refetches the page and replaces its `data-live` parts.
const { endpoint, groups, cursor } = document.currentScript.dataset;
const liveStatus = document.getElementById("live-status");
const cursors = Object.fromEntries(groups.split(" ").map((group) => [group, cursor]));
const QUERY = "subscription($group: ID!, $after: String) { groupChanged(group: $group, after: $after) { cursor } }";
const NOT_LIVE = "not live: reload for new runs";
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
    const page = new DOMParser().parseFromString((await reply?.text().catch(() => "")) ?? "", "text/html");
    if (page.querySelector("[data-live]")) swap(page);
    else if (!reply || reply.ok || reply.status >= 429) latest ??= eventCursor;
    else liveStatus.textContent = NOT_LIVE;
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
      for (const [group, after] of Object.entries(cursors)) {
        send({ type: "subscribe", id: group, payload: { query: QUERY, variables: { group, after } } });
      }
    } else if (type === "next" && payload.data) {
      cursors[id] = payload.data.groupChanged.cursor;
      refresh(cursors[id]);
    } else if (["next", "error", "complete"].includes(type)) {
      liveStatus.textContent = NOT_LIVE;
    }
  };
  socket.onclose = ({ code }) => {
    if (code === 4403) return (liveStatus.textContent = "not live: sign in again");
    liveStatus.textContent = "reconnecting";
    setTimeout(connect, 1000 + Math.random() * 3000);
  };
}

connect();
