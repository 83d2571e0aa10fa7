// Tabs lie under a page's main figure. A link to an exercise, or a button that leads to one or to
// another page's tab, goes there once all is drawn.
import { isEmbed } from "./storage.js";
import { isIdle } from "./streamlit.js";

const find = (selector) => document.querySelector(selector);
let watch = null;

function arrive(byClick) {
  clearInterval(watch);
  watch = setInterval(() => {
    if (!find(".gf") || find(".gf-host:not([data-painted])") || !isIdle() || document.body.dataset.waiting === "true") return;
    clearInterval(watch);
    const title = find(".gf-exercise h2");
    if (title || byClick) (find(".gf-exercises") ?? find(".gf [role=tablist]"))?.scrollIntoView({ block: isEmbed ? "nearest" : "start" });
    title?.focus({ preventScroll: true });
  }, 100);
}

if (!isEmbed) arrive(false); // an embed would scroll the page around it
for (const move of ["wheel", "pointerdown", "keydown"]) addEventListener(move, () => clearInterval(watch), { passive: true });
document.addEventListener("click", ({ target, isTrusted }) => {
  const control = isTrusted && target.closest?.("[data-event]");
  if (!control) return;
  const { page, set } = JSON.parse(control.dataset.event);
  if (!("arrives" in control.dataset) && !(page && set?.tab)) return;
  control.blur(); // else the focus would pass to the button that gives the next answer away
  arrive(true);
});
