// Keeps a leaderboard current: each event refetches the page and replaces its `data-live` parts.
const { endpoint, groups, cursor } = document.currentScript.dataset;
const liveStatus = document.getElementById("live-status");
const cursors = { runPublished: cursor, leaderChanged: cursor };
// A subscription takes one group. A page with several hears of all groups, and picks its own.
const shown = groups.split(" ");
const group = shown.length === 1 ? shown[0] : null;
const GROUP_OF_EVENT = { runPublished: "run { group: comparisonGroup { id } }", leaderChanged: "group { id }" };
// No event tells of a withdrawal below #1 or of a new name, so the page also looks now and then.
const LOOK_EVERY_MS = 30_000;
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
          ${name}(filter: { comparisonGroup: $group }, after: $after) { cursor ${group ? "" : GROUP_OF_EVENT[name]} } }`;
        send({ type: "subscribe", id: name, payload: { query, variables: { group, after } } });
      }
    } else if (type === "next") {
      const event = payload.data[id];
      cursors[id] = event.cursor;
      if (group || shown.includes((event.run ?? event).group.id)) refresh(event.cursor);
    } else if (type === "error") {
      liveStatus.textContent = "not live: reload for new runs";
    }
  };
  socket.onclose = ({ code }) => {
    if (code === 4403) return (liveStatus.textContent = "not live: sign in again");
    liveStatus.textContent = "reconnecting";
    setTimeout(connect, 1000 + Math.random() * 3000);
  };
}

connect();
setInterval(() => document.hidden || refresh(cursors.runPublished), LOOK_EVERY_MS);
