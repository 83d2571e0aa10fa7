// A saved talk: moving between its scenes, with the keys and buttons that the app has.
import { phone } from "../../../engine/figures/web/plot.js";
import { fit, PROJECTOR, unfit } from "./fitting.js";
import { Scene } from "./talk_scene.js";

const SIDEWAYS = { ArrowRight: 1, ArrowLeft: -1 };
const PAGES = { PageDown: 1, PageUp: -1 };
const UPRIGHT = { ArrowDown: 1, ArrowUp: -1 };
const WORDS_ALONE = { ...PROJECTOR, comfortable: 480, texts: [1.5, 1.3, 1.15, ...PROJECTOR.texts] };
const { scenes, pool } = JSON.parse(document.getElementById("content").textContent);
const { body } = document;
const main = document.querySelector("main");

main.insertAdjacentHTML("beforeend", `<header class="gf-talk-bar"><h2 aria-live="polite"></h2>
  <span class="gf-counter"><output></output><select aria-label="Scene"></select></span>
  <button class="gf-button" name="back">← Back</button><button class="gf-button gf-primary" name="next">Next →</button></header>
  <p class="gf-fixed"><span>Fixed prompt</span><bdi></bdi><small></small></p><div class="gf-changed"></div>
  <p class="gf-notes"></p><div class="gf-stage"></div>
  <footer class="gf-talk-foot"><span>Saved from Glassformer. Its prompts are fixed: the numbers are real, and were worked out when it was saved.</span>
  <button class="gf-button" name="notes" aria-keyshortcuts="N" title="Key: N">Notes</button>
  <button class="gf-button" name="theme" aria-keyshortcuts="T" title="Key: T">Light or dark</button>
  <button class="gf-button" name="present" aria-keyshortcuts="F" title="Key: F">Present</button></footer>`);
const find = (selector) => main.querySelector(selector);
const buttons = Object.fromEntries([...main.querySelectorAll("button")].map((button) => [button.name, button]));
const [menu, stage] = [find("select"), find(".gf-stage")];
// The menu lies unseen over the counter, so that its long titles take no room.
menu.append(...scenes.map(({ title }, at) => new Option(`${at + 1} of ${scenes.length}: ${title}`)));
let [at, scene] = [null, null];

function refit() {
  body.classList.toggle("gf-presenting", !phone.matches);
  if (phone.matches) unfit(main);
  else fit(main, stage.querySelector(".gf-figure, .gf-film, .gf-sheet, iframe") ? PROJECTOR : WORDS_ALONE);
}

function show(wanted, fromItsEnd = false) {
  if (wanted === at || !scenes[wanted]) return;
  const { title, notes, prompt, model, edits } = scenes[(at = wanted)];
  const texts = { h2: title, ".gf-counter output": `${at + 1} of ${scenes.length}`, ".gf-fixed bdi": prompt, ".gf-fixed small": `Model: ${model}`, ".gf-notes": notes };
  for (const [selector, text] of Object.entries(texts)) find(selector).textContent = text ?? "";
  find(".gf-fixed").hidden = !prompt;
  find(".gf-changed").innerHTML = edits ?? "";
  menu.selectedIndex = at;
  [buttons.back.ariaDisabled, buttons.next.ariaDisabled] = [!at, !scenes[at + 1]].map(String);
  scene = new Scene(stage, scenes[at], pool, fromItsEnd);
  refit();
  scrollTo(0, 0);
  if (parent === window) history.replaceState(null, "", `#${at + 1}`);
}

const step = (by) => scene.step(by) || show(at + by, by < 0);
const asked = () => Math.min(Math.max(parseInt(location.hash.slice(1)) || 1, 1), scenes.length) - 1;

function showNotes(wanted) {
  buttons.notes.ariaPressed = String(body.classList.toggle("gf-with-notes", wanted));
  refit();
}

function present(wanted) {
  buttons.present.ariaPressed = String(wanted);
  showNotes(!wanted);
  // Where the full screen is refused, the notes are still put away.
  if (wanted) document.documentElement.requestFullscreen?.().catch(() => {});
  else if (document.fullscreenElement) document.exitFullscreen();
}

function switchTheme() {
  const isDark = body.style.colorScheme ? body.style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  body.style.colorScheme = isDark ? "light" : "dark";
  dispatchEvent(new Event("gf-restyle"));
}

buttons.back.onclick = () => show(at - 1);
buttons.next.onclick = () => show(at + 1);
buttons.notes.onclick = () => showNotes(buttons.notes.ariaPressed !== "true");
buttons.present.onclick = () => present(buttons.present.ariaPressed !== "true");
buttons.theme.onclick = switchTheme;
stage.onclick = ({ target }) => {
  const choice = target.closest("[data-choice]")?.dataset.choice;
  if (choice) scene = scene.after(choice);
};
menu.onchange = () => show(menu.selectedIndex);
document.onfullscreenchange = () => document.fullscreenElement || present(false);
addEventListener("hashchange", () => show(asked()));

// As in the app, a slider keeps the arrow keys only for someone who went to it with Tab.
let byTab = false;
addEventListener("pointerdown", () => (byTab = false), true);
addEventListener("keydown", (event) => {
  const { key, target } = event;
  byTab ||= key === "Tab";
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const isTaken = byTab && target.matches("input, select, .gf-scroll, .gf-code, .gf-text, [data-cell]");
  const arrows = buttons.present.ariaPressed === "true" ? { ...SIDEWAYS, ...UPRIGHT } : SIDEWAYS;
  const by = PAGES[key] ?? (isTaken ? undefined : (arrows[key] ?? (key === " " && target === body ? 1 : undefined)));
  const end = isTaken ? undefined : { Home: 0, End: scenes.length - 1 }[key];
  const button = { n: buttons.notes, t: buttons.theme, f: buttons.present }[key.toLowerCase()];
  if (!by && end === undefined && !button) return;
  event.preventDefault();
  event.stopPropagation();
  if (by) step(by);
  else if (button) button.click();
  else show(end);
}, true);

body.classList.add("gf-talk");
buttons.present.ariaPressed = "false";
showNotes(true);
show(asked());
let planned = null;
const refitSoon = () => (planned ??= requestAnimationFrame(() => ((planned = null), refit())));
new ResizeObserver(refitSoon).observe(stage);
addEventListener("resize", refitSoon);
document.fonts.ready.then(() => (refit(), dispatchEvent(new Event("gf-restyle"))));
