// Every click, key and drag goes to Python through one numbered list, which Python acknowledges.
// Streamlit merges reruns that come close together, and a list loses nothing when it does.
import * as address from "./address.js";
import { download } from "./export.js";
import { heldNames } from "./held.js";
import { inBrowser, inTab, progress } from "./storage.js";
import { isConnected, isIdle } from "./streamlit.js";

const RESEND_MS = 700;
const SLOW_BYTES_PER_MS = 50; // a file needs time to arrive
const fresh = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(16).padStart(8, "0")).join("");
const visitor = inBrowser.get("visitor") ?? inBrowser.set("visitor", fresh());
const fetched = new Set();
let [sent, attempts, talkStamp] = [0, 0, 0];
let pending = [];
let link = null; // the component through which the server is reached
let hello = null;
let latest = null; // what the server last said about the view

// Boxes whose text has not been sent yet. Anything else that happens sends them first.
export const drafts = new Set();
export const awaiting = (name) => pending.some((event) => name in (event.set ?? {}));
export const awaitingAction = (name) => pending.some((event) => event.action === name);

let [quietSince, sentAt] = [performance.now(), 0];
function send() {
  quietSince = sentAt = performance.now();
  document.body.dataset.waiting = pending.length > 0 || hello !== null;
  link?.setStateValue("inbox", { events: [...pending], hello, width: innerWidth, held: heldNames(), talk_stamp: talkStamp, attempt: ++attempts });
}

function queue(event) {
  pending.push({ on: latest?.page, ...event, number: ++sent });
  send();
  return sent;
}

export function emit(event) {
  if (!event.typed) for (const commit of [...drafts]) commit();
  if (event.page) address.leaveFor(event.page);
  return queue(event);
}

export const askAgain = () => void queue({ action: "redraw" });

export function greet(component, root) {
  link = component;
  address.start(root.app, (page, query) => emit({ page, action: "revisit", argument: query }));
  const [memory, talk] = [inTab.get("view") ?? "", inBrowser.get("talk") ?? ""];
  hello = { visitor, root: root.app, memory, talk, progress: progress.handOver(), reconnects: latest !== null, moved: address.wasLeaving() };
  if (latest) latest.run = 0;
  send();
}

export function acknowledge(spec, component, isNewLink) {
  [link, hello] = [component, null];
  pending = pending.filter((event) => event.number > spec.handled);
  document.body.dataset.waiting = pending.length > 0;
  if ("talk" in spec) {
    inBrowser.set("talk", spec.talk);
    talkStamp = spec.talk_stamp;
  }
  if (isNewLink && pending.length) send(); // they went to a page that has been left
}

// A run reports at its start, and again at its end if anything changed meanwhile.
export function mirror(spec, root) {
  if (latest && (spec.run < latest.run || (spec.run === latest.run && latest.kind === "end"))) return;
  latest = spec;
  inTab.set("view", spec.memory);
  progress.follow(JSON.parse(spec.memory).progress);
  if (!pending.length) address.show(spec);
  for (const [number, name, path] of spec.files) {
    if (fetched.has(number)) continue;
    fetched.add(number);
    download(root.app + path, name).then(
      () => queue({ action: "saved", argument: String(number) }),
      () => fetched.delete(number),
    );
  }
}

// Asks again when a page is watching something, when an event went astray, and after a lost
// connection. Streamlit's own timed fragments can fire into a page that is being left.
let wasConnected = true;
setInterval(() => {
  if (isConnected() && !wasConnected) send();
  wasConnected = isConnected();
  if (!isIdle()) return void (quietSince = performance.now());
  const sending = pending.reduce((total, { argument = "" }) => total + argument.length, 0) / SLOW_BYTES_PER_MS;
  const again = 1000 * (latest?.again ?? Infinity);
  // The time that a run takes counts towards the next, but a slow server is left some rest.
  const due = pending.length || hello ? quietSince + RESEND_MS + sending : Math.max(sentAt + again, quietSince + again / 2);
  if (performance.now() > due) send();
}, 50);
