// The frame: markup from Python, around a prompt box that keeps its focus and caret.
import { awaiting, connect, emit } from "./events.js";

const TYPING_PAUSE_MS = 180;
const SCENE_KEYS = { ArrowRight: "next", PageDown: "next", ArrowLeft: "previous", PageUp: "previous" };
const drawn = new WeakMap();
let typing = null;
let box = null;
let shared = "";

function commit() {
  if (typing === null) return;
  clearTimeout(typing);
  typing = null;
  emit({ set: { text: box.value }, typed: true });
}

function build(host) {
  host.innerHTML = `<div class="gf-frame"><div data-part="top"></div><div data-part="scene"></div>
    <div class="gf-ask"><div data-part="picker"></div><textarea rows="1" aria-label="Prompt" dir="auto"
    placeholder="Type your own sentence" spellcheck="false" autocapitalize="off"></textarea>
    <div data-part="examples"></div></div><div data-part="tokens"></div></div>`;
  const fresh = host.querySelector("textarea");
  if (box && (typing !== null || awaiting("text"))) fresh.value = box.value;
  box = fresh;
  box.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(commit, TYPING_PAUSE_MS);
  };
  box.onkeydown = (event) => {
    if (event.key === "Escape") box.blur();
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    commit();
    if (host.querySelector(".gf-scene")) box.blur(); // so that the clicker works again
  };
  box.onblur = commit;
  // A stage opened in a new tab takes the view along.
  host.onpointerover = ({ target }) => target.matches("nav a") && (target.search = shared);
  host.onchange = ({ target }) => {
    if (!target.matches("select")) return;
    const event = JSON.parse(target.value);
    // Only a chosen model stays selected. The other entries are commands.
    if (!event.set.model) for (const option of target.options) option.selected = option.defaultSelected;
    drawn.delete(target.parentElement);
    emit(event);
  };
}

export function drawFrame(host, spec, component) {
  const isNew = !host.firstChild;
  if (isNew) build(host);
  shared = spec.shared;
  connect(spec, (value) => component.setStateValue("inbox", value), commit, isNew);
  for (const part of host.querySelectorAll("[data-part]")) {
    const html = spec.parts[part.dataset.part] ?? "";
    if (drawn.get(part) === html) continue;
    const hadFocus = part.querySelector("select:focus");
    drawn.set(part, (part.innerHTML = html));
    if (hadFocus) part.querySelector("select").focus();
    requestAnimationFrame(() => {
      const current = part.querySelector(".gf-tokens [aria-pressed=true], [aria-current]");
      const row = current?.closest(".gf-tokens, nav");
      row?.scrollTo(current.offsetLeft - row.offsetLeft - 80, current.offsetTop - row.offsetTop - 30);
    });
  }
  host.querySelector(".gf-ask").hidden = spec.text === null;
  if (typing === null && !awaiting("text") && box.value !== spec.text) box.value = spec.text ?? "";
  if (document.body.classList.contains("gf-presenting") !== spec.presenting) {
    document.body.classList.toggle("gf-presenting", spec.presenting);
    dispatchEvent(new Event("gf-restyle"));
  }
}

document.addEventListener("keydown", (event) => {
  const action = SCENE_KEYS[event.key];
  if (!action || !document.querySelector(".gf-scene") || event.altKey || event.metaKey) return;
  const isTyping = event.target.matches("textarea, input:not([type=range], [type=checkbox], [type=radio])");
  const usesArrows = event.target.closest("input, select, [role=slider], [role=tab], [role=radiogroup]");
  if (isTyping || (usesArrows && event.key.startsWith("Arrow"))) return;
  event.preventDefault();
  event.stopPropagation();
  emit({ action });
}, true);
