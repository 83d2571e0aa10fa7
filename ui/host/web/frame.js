// The frame: markup from Python, around the prompt box. It stands outside Streamlit's own
// elements, which are all thrown away on a change of page, so it never loses a key or a click.
import { addressOf } from "./address.js";
import { dialog, drawDialog } from "./dialog.js";
import { awaiting, drafts, emit } from "./events.js";
import { fitSoon } from "./fit.js";
import { inTalk } from "./keyboard.js";
import { column } from "./streamlit.js";

const frame = Object.assign(document.createElement("div"), { className: "gf-frame" });
frame.innerHTML = `<header class="gf-top"><div data-part="top"></div>
  <div class="gf-ask"><textarea rows="1" aria-label="Prompt" dir="auto" placeholder="Type your own sentence"
  spellcheck="false" autocapitalize="off"></textarea><div data-part="examples"></div><div data-part="picker"></div></div>
  <div data-part="share"></div></header>
  <div class="gf-second"><div data-part="strip"></div><div data-part="tools"></div></div>
  <div data-part="scene"></div><div data-part="tokens"></div><div data-part="edits"></div>
  <div class="gf" data-part="refusal"></div>`;
const parts = [...frame.querySelectorAll("[data-part]")];
frame.append(dialog);
const box = frame.querySelector("textarea");
const drawn = new WeakMap();
let [pause, pauseSeconds] = [null, 0];

function commit() {
  clearTimeout(pause);
  if (drafts.delete(commit)) emit({ set: { text: box.value }, typed: true });
}
box.oninput = () => {
  drafts.add(commit);
  clearTimeout(pause);
  pause = setTimeout(commit, 1000 * pauseSeconds);
};
box.onkeydown = (event) => {
  if (event.key === "Escape") box.blur();
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  commit();
  if (inTalk()) box.blur();
};
box.onblur = commit;
// A stage opened in a new tab takes the view along.
frame.onpointerover = ({ target }) => target.matches("nav a") && (target.href = addressOf(JSON.parse(target.dataset.event).page));

// Streamlit's menu stays put while the page scrolls, and would cover whatever passed under it.
document.addEventListener("scroll", ({ target }) => {
  if (target.contains(frame)) document.body.toggleAttribute("data-scrolled", target.scrollTop > 16);
}, { capture: true, passive: true });

function attach() {
  if (!frame.isConnected) column()?.prepend(frame);
}

function drawPart(part, html) {
  if (drawn.get(part) === html) return;
  drawn.set(part, (part.innerHTML = html));
  requestAnimationFrame(() => {
    const current = part.querySelector(".gf-tokens [aria-pressed=true], [aria-current]");
    const row = current?.closest(".gf-tokens, nav");
    row?.scrollTo(current.offsetLeft - row.offsetLeft - 80, current.offsetTop - row.offsetTop - 30);
  });
}

export function drawFrame(spec) {
  pauseSeconds = spec.typing_pause;
  attach();
  document.getElementById("gf-welcome")?.remove();
  for (const part of parts) drawPart(part, spec.parts[part.dataset.part] ?? "");
  drawDialog(spec.dialog, spec.parts.dialog);
  const isBusy = drafts.has(commit) || awaiting("text");
  if (!isBusy && spec.text !== null && box.value !== spec.text) box.value = spec.text;
  frame.querySelector(".gf-ask").hidden = spec.text === null;
  document.body.classList.toggle("gf-only", spec.only);
  if (document.body.classList.contains("gf-presenting") !== spec.presenting) {
    document.body.classList.toggle("gf-presenting", spec.presenting);
    dispatchEvent(new Event("gf-restyle"));
  }
  fitSoon();
}
