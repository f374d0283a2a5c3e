// Keeps a leaderboard current: each event refetches the page and replaces its `data-live` parts.
const { endpoint, groups, contest, cursor } = document.currentScript.dataset;
const liveStatus = document.getElementById("live-status");
const cursors = Object.fromEntries((contest ?? groups).split(" ").map((id) => [id, cursor]));
const QUERY = contest
  ? "subscription($id: String!, $after: String) { event: contestChanged(slug: $id, after: $after) { cursor } }"
  : "subscription($id: ID!, $after: String) { event: groupChanged(group: $id, after: $after) { cursor } }";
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

// Names what a reader may have scrolled, opened or focused, so that its successor can be found.
function landmarks() {
  const target = (link) => link?.getAttribute("href")?.replace(/&?\bevent=[^&#]*&?/, "");
  const found = new Map();
  for (const each of document.querySelectorAll("main :is(h1, h2, tr, a, details, summary, [id], [tabindex])")) {
    const row = target(each.closest("tr")?.querySelector("a"));
    const summary = each.closest("details")?.querySelector("summary")?.textContent;
    let name = JSON.stringify([each.localName, each.id, each.ariaLabel, target(each), row, summary]);
    while (found.has(name)) name += "+";
    found.set(name, each);
  }
  return found;
}

function swap(page) {
  const before = [...landmarks()].map(([name, each]) => {
    const { top, height } = each.getBoundingClientRect();
    const inSight = height > 0 && top >= 0 && top < innerHeight && !each.closest("svg");
    const { open, scrollLeft, scrollTop } = each;
    return { name, top, inSight, open, scrollLeft, scrollTop, focused: each === document.activeElement };
  });
  for (const each of page.querySelectorAll("[autofocus]")) each.removeAttribute("autofocus");
  for (const part of document.querySelectorAll("[data-live]")) part.replaceWith(page.getElementById(part.id));
  const now = landmarks();
  const kept = before.filter(({ name }) => now.has(name)).map((was) => [now.get(was.name), was]);
  for (const [each, { open }] of kept) if (each.localName === "details") each.open = open;
  for (const [each, { scrollLeft, scrollTop, focused }] of kept) {
    if (scrollLeft || scrollTop) each.scrollTo(scrollLeft, scrollTop);
    if (focused) each.focus({ preventScroll: true });
  }
  // The page follows whatever in sight has moved least, and so never a row that has changed its rank.
  const moves = kept.filter(([, was]) => was.inSight).map(([each, was]) => each.getBoundingClientRect().top - was.top);
  const [least] = moves.sort((a, b) => Math.abs(a) - Math.abs(b));
  if (least) scrollBy({ top: least, behavior: "instant" });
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
      for (const [id, after] of Object.entries(cursors)) {
        send({ type: "subscribe", id, payload: { query: QUERY, variables: { id, after } } });
      }
    } else if (type === "next" && payload.data) {
      cursors[id] = payload.data.event.cursor;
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
// The time that a contest has left changes without any event.
if (contest) setInterval(() => document.hidden || refresh(cursors[contest]), 60_000);
