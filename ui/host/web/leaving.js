// An embed has no header to come back by, so another page opens in full, in a tab of its own.
import { addressOf, pageInBar, sharedQuery } from "./address.js";
import { emit } from "./events.js";
import { isEmbed } from "./storage.js";

function openedApart({ page, set }) {
  const query = new URLSearchParams(sharedQuery());
  for (const [name, value] of Object.entries({ ...set, only: null })) value === null ? query.delete(name) : query.set(name, value);
  const tab = open(addressOf(page, String(query)));
  if (tab) tab.opener = null;
  return tab !== null; // a sandboxed frame may not
}

export function follow(event) {
  const leaves = isEmbed && event.page && event.page !== pageInBar() && !event.action;
  if (!(leaves && openedApart(event))) emit(event);
}
