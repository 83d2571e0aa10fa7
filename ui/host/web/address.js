// The address bar and the history. Streamlit would add an entry for each keystroke, and its Back
// would bring old values with it, so they are kept here instead.
import { inTab } from "./storage.js";

const push = history.pushState.bind(history);
const replace = history.replaceState.bind(history);
history.pushState = history.replaceState = () => {};

let root = null;
let shared = "";
export const addressOf = (page, query = shared) => `${root}${page === "overview" ? "" : page}${query && "?"}${query}`;
const pageInBar = () => location.pathname.slice(new URL(root).pathname.length).replace(/\/$/, "") || "overview";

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
  const address = addressOf(spec.page, spec.query);
  if (spec.page !== pageInBar()) push({}, "", address);
  else if (address !== location.href) replace({}, "", address);
}
