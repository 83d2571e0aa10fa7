// Every click, key and drag goes to Python through one numbered list, which Python acknowledges.
// Streamlit merges reruns that come close together, and a list loses nothing when it does.
const client = crypto.getRandomValues(new Uint32Array(2)).join("-");
let sent = 0;
let pending = [];
let transmit = null;
let flushTyping = () => {};

function visitorId() {
  const fresh = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(16).padStart(8, "0")).join("");
  try {
    return (localStorage["glassformer-visitor"] ??= fresh());
  } catch {
    return fresh(); // storage is blocked: their work lasts until they reload
  }
}
const visitor = visitorId();
let attempts = 0;
const send = () => transmit?.({ client, visitor, events: [...pending], attempt: ++attempts });

// What was sent while the connection was down never arrived, so it goes again once all is quiet.
let stuckAt = 0;
setInterval(() => {
  const { testScriptState, testConnectionState } = document.querySelector(".stApp")?.dataset ?? {};
  const idle = testScriptState === "notRunning" && testConnectionState === "CONNECTED";
  if (idle && pending.length && stuckAt === attempts) send();
  stuckAt = attempts;
}, 1000);

export function emit(event) {
  if (!event.typed) flushTyping();
  pending.push({ ...event, number: ++sent });
  document.body.dataset.waiting = true;
  send();
}

export function connect(spec, sender, flush, isNew) {
  [transmit, flushTyping] = [sender, flush];
  if (spec.client === client) pending = pending.filter((event) => event.number > spec.handled);
  document.body.dataset.waiting = pending.length > 0 || spec.wants_visitor;
  if ((isNew && pending.length) || spec.wants_visitor) send();
}

export const awaiting = (name) => pending.some((event) => name in (event.set ?? {}));

let lastUsed = null;
function activate(event) {
  const source = event.target.closest?.("[data-event]");
  if (!source || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  lastUsed = event.type === "keydown" || event.detail === 0 ? source.dataset.event : null;
  emit(JSON.parse(source.dataset.event));
}
document.addEventListener("click", activate);
document.addEventListener("keydown", (event) => {
  const native = event.target.matches?.("a, button");
  if (!native && (event.key === "Enter" || event.key === " ")) activate(event);
});

const ARROWS = { ArrowRight: "next", ArrowLeft: "previous" };
const RADIO_ARROWS = { ...ARROWS, ArrowDown: "next", ArrowUp: "previous" };
document.addEventListener("keydown", (event) => {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  if (altKey || ctrlKey || metaKey || !target.matches?.(".gf [role=tab], .gf [role=radio]")) return;
  const way = (target.role === "radio" ? RADIO_ARROWS : ARROWS)[key];
  if (!way) return;
  event.preventDefault();
  const neighbour = target[`${way}ElementSibling`];
  neighbour?.focus();
  neighbour?.click();
});

new MutationObserver(() => {
  // Streamlit's containers take no attributes.
  const panel = document.querySelector(".st-key-experiment:not([role])");
  if (panel) Object.assign(panel, { role: "tabpanel", ariaLabel: "The chosen experiment" });
  // Redrawing replaces the element that a keyboard user was on. Put them back on its successor.
  if (lastUsed && document.activeElement === document.body)
    document.querySelector(`[data-event="${CSS.escape(lastUsed)}"]`)?.focus({ preventScroll: true });
}).observe(document.body, { childList: true, subtree: true });

// Streamlit adds a history entry for each change of the URL, so Back would replay every keystroke.
const pushState = history.pushState.bind(history);
history.pushState = (state, title, url) =>
  new URL(url, location).pathname === location.pathname ? history.replaceState(state, title, url) : pushState(state, title, url);

// Outside a frame, Streamlit's messages to its host come back to it, and are slow to turn away.
addEventListener("message", (event) => {
  if (parent === window && event.source === window && event.data?.stCommVersion) event.stopImmediatePropagation();
}, true);
