// The address bar and the history. Streamlit would add an entry for each keystroke, and its Back
// would bring old values with it, so they are kept here instead.
import { inTab, isEmbed } from "./storage.js";

const asked = [...new URLSearchParams(location.search)];
// Streamlit's own names never reach Python, and it reads them from the address again and again.
const streamlits = String(new URLSearchParams(asked.filter(([name]) => ["embed", "embed_options"].includes(name))));

const replace = history.replaceState.bind(history);
// A frame's entries join those of the page around it, whose Back button they would take.
const push = isEmbed ? replace : history.pushState.bind(history);
history.pushState = history.replaceState = () => {};

let root = null;
let shared = "";
let hasShown = false;
export const sharedQuery = () => shared;
export const addressOf = (page, query = shared) => `${root}${page === "overview" ? "" : page}${query && "?"}${query}`;
export const pageInBar = () => location.pathname.slice(new URL(root).pathname.length).replace(/\/$/, "") || "overview";

export function start(app, onRevisit) {
  if (root) return;
  root = app;
  addEventListener("popstate", (event) => {
    event.stopImmediatePropagation();
    onRevisit(pageInBar(), location.search.slice(1));
  }, true);
}

// At once, so that Back works before the server has answered.
export function leaveFor(page) {
  if (page === pageInBar()) return;
  push({}, "", addressOf(page));
  inTab.set("leaving", location.href);
}

// Such an address lacks the page's own settings, so after a reload it must not count as a link.
export const wasLeaving = () => inTab.get("leaving") === location.href;

export function show(spec) {
  shared = spec.shared;
  inTab.set("leaving", "");
  const address = addressOf(spec.page, [spec.query, streamlits].filter(Boolean).join("&"));
  // A link that leads straight to another page keeps no entry, or Back would lead there again.
  if (hasShown && spec.page !== pageInBar()) push({}, "", address);
  else if (address !== location.href) replace({}, "", address);
  hasShown = true;
}
