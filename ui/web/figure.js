// One figure: a Plotly chart or an SVG drawing, with sliders that flip through ready-made frames.
import { awaiting, emit } from "./events.js";
import { exportImage, save } from "./export.js";
import { drawPlot, narrow, phone } from "./plot.js";

const states = new WeakMap();

function build(host) {
  host.innerHTML = `<figure class="gf-figure"><div class="gf-sliders"></div><div class="gf-canvas"></div>
    <div class="gf-foot"><figcaption></figcaption><span class="gf-export">
    <button>PNG</button><button>SVG</button><button>CSV</button></span></div></figure>`;
  const state = { host, canvas: host.querySelector(".gf-canvas"), sliders: new Map() };
  for (const button of host.querySelectorAll(".gf-export button")) {
    const format = button.textContent.toLowerCase();
    button.ariaLabel = `Download as ${button.textContent}`;
    button.onclick = () => (format === "csv" ? emit({ action: `csv:${state.spec.key}` }) : exportImage(state, format));
  }
  state.canvas.onpointerover = state.canvas.onpointerleave = ({ target }) => follow(state.canvas, target);
  state.canvas.addEventListener("focusin", ({ target }) => follow(state.canvas, target));
  let width = host.clientWidth;
  new ResizeObserver(() => {
    if (host.clientWidth && width !== host.clientWidth) paint(state);
    width = host.clientWidth;
  }).observe(host);
  states.set(host, state);
  return state;
}

// Hovering over one token's lane dims the others.
function follow(canvas, target) {
  const lane = target.closest("[data-lane]")?.dataset.lane;
  if (lane === canvas.dataset.following) return;
  if (lane === undefined) delete canvas.dataset.following;
  else canvas.dataset.following = lane;
  for (const shape of canvas.querySelectorAll("[data-lane]")) shape.classList.toggle("gf-followed", shape.dataset.lane === lane);
}

function height(state) {
  const { spec, canvas } = state;
  if (!document.body.classList.contains("gf-presenting") || !spec.fills) return narrow(spec)?.height ?? spec.height;
  const row = (canvas.closest('[data-testid="stHorizontalBlock"]') ?? state.host).getBoundingClientRect();
  const below = Math.min(130, canvas.closest(".st-key-hero")?.getBoundingClientRect().bottom - row.bottom || 0);
  return Math.max(280, innerHeight - canvas.getBoundingClientRect().top - below - 56);
}

async function paint(state) {
  const { spec, canvas, frame } = state;
  state.host.querySelector("figcaption").textContent = frame?.caption ?? spec.caption;
  canvas.classList.toggle("gf-drawing", spec.kind === "drawing");
  if (spec.kind === "drawing") {
    canvas.style.height = "";
    if (state.svg !== spec.svg) canvas.innerHTML = state.svg = spec.svg;
    canvas.firstChild.lastChild.innerHTML = spec.mark ?? "";
    canvas.firstChild.style.maxHeight = `${height(state)}px`;
  } else {
    canvas.style.height = `${height(state)}px`;
    Object.assign(canvas, { role: "img", ariaLabel: spec.alt });
    await drawPlot(state);
  }
  if (phone.matches) offerSwipe(state);
  state.host.dataset.painted = performance.now();
}

// A figure that is wider than the phone says so, and opens at the chosen token.
function offerSwipe({ canvas }) {
  canvas.parentElement.classList.toggle("gf-swipes", canvas.scrollWidth > canvas.clientWidth + 20);
  const chosen = canvas.querySelector(".gf-in-view")?.getBoundingClientRect();
  if (chosen) canvas.scrollLeft += chosen.right - canvas.getBoundingClientRect().right;
}

// The main figure is drawn at once. If it has just changed, the experiment waits until that is shown.
let heroChangedAt = -Infinity;
function paintInTurn(state) {
  clearTimeout(state.turn);
  const isHero = state.host.closest(".st-key-hero");
  if (isHero) heroChangedAt = performance.now();
  delete state.host.dataset.painted;
  if (isHero || performance.now() - heroChangedAt > 200) return paint(state);
  if (state.spec.kind === "plot") state.canvas.style.height = `${height(state)}px`;
  state.turn = setTimeout(() => requestAnimationFrame(() => setTimeout(() => paint(state))), 30);
}

function drawSlider(state, slider) {
  let row = state.sliders.get(slider.name);
  if (!row) {
    row = document.createElement("label");
    row.innerHTML = `<span></span><input type="range"><output></output>`;
    state.host.querySelector(".gf-sliders").append(row);
    state.sliders.set(slider.name, row);
  }
  const [title, input, output] = row.children;
  const { values, step } = slider;
  const index = () => Math.round(step ? (input.value - values[0]) / step : input.value);
  const show = (text) => (input.ariaValueText = output.textContent = text);
  title.textContent = input.ariaLabel = slider.label;
  Object.assign(input, step ? { min: values[0], max: values.at(-1), step } : { min: 0, max: values.length - 1, step: 1 });
  const preview = () => {
    show(slider.texts[index()]);
    state.frame = slider.frames[index()];
  };
  if (row.dragging || awaiting(slider.name)) preview();
  else {
    input.value = step ? values[slider.index] : slider.index;
    show(slider.text);
  }
  input.oninput = () => {
    preview();
    paint(state);
  };
  input.onpointerdown = () => (row.dragging = true);
  input.onpointerup = input.onpointercancel = () => (row.dragging = false);
  input.onchange = () => emit({ set: { [slider.name]: String(values[index()]) } });
}

export function drawFigure(host, spec, source, root) {
  const state = states.get(host) ?? build(host);
  if (state.source !== source) {
    Object.assign(state, { spec, source, root, frame: null });
    host.dataset.figure = spec.key;
    for (const [name, row] of state.sliders)
      if (!spec.sliders.some((slider) => slider.name === name)) state.sliders.delete(name), row.remove();
    spec.sliders.forEach((slider) => drawSlider(state, slider));
    if (spec.csv) save(new Blob([spec.csv], { type: "text/csv" }), `${spec.key}.csv`);
    paintInTurn(state);
    // What stands under the figure arrives just after it, and needs its room too.
    if (document.body.classList.contains("gf-presenting")) setTimeout(() => paint(state), 300);
  } else if (state.ink !== getComputedStyle(host).color) paint(state); // the theme changed
  state.ink = getComputedStyle(host).color;
}

function repaintAll() {
  for (const host of document.querySelectorAll("[data-figure]")) paint(states.get(host));
}
addEventListener("gf-restyle", () => requestAnimationFrame(repaintAll));
addEventListener("resize", () => document.body.classList.contains("gf-presenting") && repaintAll());
