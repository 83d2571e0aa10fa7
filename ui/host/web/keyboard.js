// The keyboard: a clicker's keys in a talk, arrows within a group, and focus that survives redrawing.
import { emit } from "./events.js";
import { stepFilm } from "./film.js";
import { ELEMENT } from "./streamlit.js";

const SIDEWAYS = { ArrowRight: 1, ArrowLeft: -1 };
const ARROWS = { ...SIDEWAYS, ArrowDown: 1, ArrowUp: -1 };
const PAGES = { PageDown: 1, PageUp: -1 };
const GROUP = "[role=tablist], [role=radiogroup], [role=toolbar]";
const TEXT_BOX = "textarea, input:is([type=text], [type=number], :not([type]))";
const FOCUSABLE = "a[href], button:not(:disabled), input, select, textarea, summary, [tabindex]";

export const inTalk = () => document.querySelector(".gf-scene") && !document.querySelector("dialog[open], option:focus");

// In a talk, a control keeps the arrow keys only for someone who went to it with Tab.
let byTab = false;
let lastKey = "";
document.addEventListener("pointerdown", () => ([byTab, lastKey] = [false, ""]), true);

function sceneStep({ key, target, repeat }) {
  if (key in PAGES) return PAGES[key];
  const step = (document.body.classList.contains("gf-presenting") ? ARROWS : SIDEWAYS)[key];
  if (target.matches(TEXT_BOX)) {
    const hasFinished = key === "ArrowRight" && (target.selectionStart ?? target.value.length) === target.value.length && !(lastKey in ARROWS) && !repeat;
    return hasFinished || !target.value ? step : undefined;
  }
  return byTab && target.closest(`input, select, ${GROUP}`) ? undefined : step;
}

function moveInGroup(event) {
  const { key, target } = event;
  const group = target.closest(GROUP);
  if (!group?.closest(".gf, .gf-frame")) return;
  const members = [...group.querySelectorAll("button")];
  const step = (group.role === "radiogroup" ? ARROWS : SIDEWAYS)[key];
  const next = { Home: members[0], End: members.at(-1) }[key] ?? members[members.indexOf(target) + step];
  if (step || next) event.preventDefault();
  if (!next) return;
  [target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
  if (group.role !== "toolbar") next.click();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || !target.matches) return;
  byTab ||= key === "Tab";
  const step = !event.shiftKey && inTalk() && sceneStep(event);
  const isFree = !event.shiftKey && !target.closest(`input, textarea, select, dialog, .gf-scroll, .gf-code, ${GROUP}`);
  const filmStep = inTalk() ? step : isFree && (SIDEWAYS[key] ?? PAGES[key]);
  lastKey = key;
  if (filmStep && stepFilm(filmStep, inTalk(), key in PAGES)) {
    event.preventDefault();
    event.stopPropagation();
  } else if (step) {
    event.preventDefault();
    event.stopPropagation();
    emit({ action: "clicker", argument: step > 0 ? "on" : "back" });
    if (target.matches(`${TEXT_BOX}, select`)) target.blur();
  } else if (target.matches("select[data-commands]") && (key in ARROWS || key in PAGES || /^(\S|Home|End)$/.test(key))) {
    event.preventDefault(); // a closed menu would carry out each entry that it passes
    target.showPicker?.();
  } else moveInGroup(event);
}, true);

// Redrawing replaces the element that has the focus. Its successor is the same control, or else
// whatever now stands in its place.
let held = null;
document.addEventListener("focusin", ({ target }) => {
  const home = target.closest(`[data-part], ${ELEMENT}`);
  const place = home && [...home.querySelectorAll(FOCUSABLE)].indexOf(target);
  held = target.closest(".gf, .gf-host, .gf-frame") && { target, home, place, event: target.dataset.event };
});
document.addEventListener("focusout", ({ target }) => {
  queueMicrotask(() => {
    if (held?.target === target && target.isConnected && document.activeElement === document.body) held = null;
  });
});
document.addEventListener("pointerdown", () => (held = null), true);

new MutationObserver(() => {
  // In a frame, the focus may have gone on to the page around it, and must stay there.
  if (!held || document.activeElement !== document.body || !document.hasFocus()) return;
  const { target, home, place, event } = held;
  const same = event && `[data-event="${CSS.escape(event)}"]`;
  const others = home?.isConnected ? [...home.querySelectorAll(FOCUSABLE)] : [];
  const successor = target.isConnected ? target : (others.find((it) => same && it.matches(same)) ?? others[place] ?? others.at(-1) ?? (same && document.querySelector(same)));
  successor?.focus({ preventScroll: true });
}).observe(document.body, { childList: true, subtree: true });
