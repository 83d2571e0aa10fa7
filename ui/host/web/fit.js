// Presenter mode fits the page to the screen, and an embed fits it to its frame.
import { fit, PROJECTOR, unfit } from "./fitting.js";
import { column } from "./streamlit.js";

const EMBED = { smallest: 220, comfortable: 220, texts: [1] };

function fitNow() {
  if (document.body.matches(".gf-presenting")) return fit(column(), PROJECTOR);
  // An embed that has to scroll anyway gains nothing from small figures.
  if (!document.body.matches(".gf-only") || !fit(column(), EMBED)) unfit(column());
}

let planned = null;
const watcher = new ResizeObserver(() => fitSoon());
export function fitSoon() {
  const page = column();
  if (!page || !(document.body.matches(".gf-presenting, .gf-only") || page.style.length)) return;
  watcher.observe(page);
  planned ??= requestAnimationFrame(() => ((planned = null), fitNow()));
}
addEventListener("resize", fitSoon);
