// Calls to the service, and the outbox that keeps events until it has acknowledged them.
const EVENT = "regulars-event:";
export const RETRY = 3000;
const CARD_KEPT = 10 * 60 * 1000;

// The key comes once, after #key= in the address, which browsers never send to a server.
export function takeKey() {
  if (!location.hash.startsWith("#key=")) return;
  localStorage.setItem("regulars-key", decodeURIComponent(location.hash.slice(5)));
  history.replaceState(null, "", location.pathname + location.search);
}

export function randomId() {
  return [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

// Gives the status and the answer. The status is 0 if the service itself did not answer.
export async function request(path, body) {
  const key = localStorage.getItem("regulars-key");
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  try {
    const options = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(12000) };
    const response = await fetch(path, options);
    return { status: response.status, answer: await response.json() };
  } catch {
    return { status: 0 };
  }
}

// Oldest first. Each is also in the tablet's storage, without the card, and has an id by which a repeat is ignored.
const outbox = Object.keys(localStorage)
  .filter((name) => name.startsWith(EVENT))
  .map((name) => JSON.parse(localStorage.getItem(name)))
  .sort((one, other) => one.at - other.at);
const cards = new Map();
let sending = false, retryTimer;

export function post(fields, card) {
  const entry = { at: Math.max(Date.now(), (outbox.at(-1)?.at ?? 0) + 1), event: { id: randomId(), ...fields } };
  outbox.push(entry);
  if (card) {
    cards.set(entry, card); // later the service finds the customer by the visit
    setTimeout(() => cards.delete(entry), CARD_KEPT);
  }
  try {
    localStorage.setItem(EVENT + entry.event.id, JSON.stringify(entry));
  } catch {
    // The storage is full, so this one lasts only until the page is closed.
  }
  flush();
}

export async function flush() {
  if (sending) return;
  sending = true;
  clearTimeout(retryTimer);
  while (outbox.length) {
    const [entry] = outbox;
    const late = Date.now() - entry.at > 60_000 && entry.at > Date.UTC(2020, 0); // an unset clock says nothing
    const { status } = await request("v1/events", { ...entry.event, customer: cards.get(entry), time: late ? new Date(entry.at) : undefined });
    if (status !== 200 && status !== 422) { // a 422 would never be taken, and must not hold up the rest
      retryTimer = setTimeout(flush, RETRY);
      break;
    }
    outbox.shift();
    cards.delete(entry);
    localStorage.removeItem(EVENT + entry.event.id);
  }
  sending = false;
}
