// Presenter mode: the figures take whatever height the rest leaves. Only where even small ones
// wouldn't fit does the text get smaller. Nothing here redraws: figures follow their own size.
import { column } from "./streamlit.js";

const SMALLEST_FIGURE = 150;
const COMFORTABLE_FIGURE = 240;
const TEXT_SIZES = [1, 0.92, 0.85, 0.78, 0.7];

function fit() {
  const page = column();
  if (!page || !document.body.classList.contains("gf-presenting")) return;
  const fits = (figure, text) => {
    page.style.setProperty("--gf-fill", `${figure}px`);
    page.style.setProperty("--gf-text", text);
    return page.offsetHeight <= innerHeight;
  };
  const text = TEXT_SIZES.find((size) => fits(COMFORTABLE_FIGURE, size)) ?? TEXT_SIZES.at(-1);
  let [low, high] = [SMALLEST_FIGURE, innerHeight];
  while (high - low > 4) {
    const middle = (low + high) >> 1;
    if (fits(middle, text)) low = middle;
    else high = middle;
  }
  fits(low, text);
}

let planned = null;
const watcher = new ResizeObserver(() => fitSoon());
export function fitSoon() {
  if (!document.body.classList.contains("gf-presenting")) return;
  watcher.observe(column());
  planned ??= requestAnimationFrame(() => ((planned = null), fit()));
}
addEventListener("resize", fitSoon);
