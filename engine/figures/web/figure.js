// One figure: a Plotly chart or an SVG drawing, with sliders that flip through ready-made frames.
import { drawPlot, narrow } from "./plot.js";
import { surroundings } from "./surroundings.js";

const states = new WeakMap();

function build(host) {
  host.innerHTML = `<figure class="gf-figure"><div class="gf-sliders"></div><div class="gf-canvas"></div>
    <div class="gf-foot"><figcaption></figcaption></div></figure>`;
  const state = { host, canvas: host.querySelector(".gf-canvas"), sliders: new Map() };
  host.querySelector(".gf-foot").append(...surroundings.tools(state));
  state.canvas.onpointerover = state.canvas.onpointerleave = ({ target }) => follow(state.canvas, target);
  state.canvas.addEventListener("focusin", ({ target }) => follow(state.canvas, target));
  new ResizeObserver(() => {
    if (host.dataset.painted && host.clientWidth && state.size !== sizeOf(state)) paint(state);
  }).observe(state.canvas);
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

// A page that fits itself to the screen sets `--gf-fill`.
function height({ spec }) {
  const own = `${narrow(spec)?.height ?? spec.height}px`;
  const runsDownwards = spec.kind === "drawing" && narrow(spec); // any lower, it couldn't be read
  return spec.fills && !runsDownwards ? `var(--gf-fill, ${own})` : own;
}

const sizeOf = ({ spec, canvas }) => `${canvas.offsetWidth} ${spec.kind === "plot" && canvas.offsetHeight}`;

async function paint(state) {
  const { spec, canvas, frame } = state;
  state.host.querySelector("figcaption").textContent = frame?.caption ?? spec.caption;
  canvas.classList.toggle("gf-drawing", spec.kind === "drawing");
  if (spec.kind === "drawing") {
    canvas.style.height = "";
    const { svg } = narrow(spec) ?? spec;
    if (state.svg !== svg) canvas.innerHTML = state.svg = svg;
    canvas.firstChild.lastChild.innerHTML = spec.mark ?? "";
    canvas.firstChild.style.maxHeight = height(state);
  } else {
    canvas.style.height = height(state);
    Object.assign(canvas, { role: "img", ariaLabel: spec.alt });
  }
  state.size = sizeOf(state);
  if (spec.kind === "plot") await drawPlot(state);
  if (state.spec !== spec) return; // a newer one is waiting for its turn
  state.host.dataset.painted = performance.now();
  if (state.host.isConnected && state.size !== sizeOf(state)) paint(state); // it changed meanwhile
}

// The main figure is drawn at once. If it has just changed, the experiment waits until that is shown.
let heroChangedAt = -Infinity;
function paintInTurn(state) {
  clearTimeout(state.turn);
  const isHero = surroundings.isMain(state.host);
  if (isHero) heroChangedAt = performance.now();
  delete state.host.dataset.painted;
  if (isHero || performance.now() - heroChangedAt > 200) return paint(state);
  if (state.spec.kind === "plot") state.canvas.style.height = height(state);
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
  if (row.dragging || surroundings.awaiting(slider.name)) preview();
  else {
    input.value = step ? values[slider.index] : slider.index;
    show(slider.text);
  }
  input.oninput = () => {
    // A frame has the other sliders where they were when Python last drew.
    if (!surroundings.emit) for (const other of state.spec.sliders) if (other !== slider) drawSlider(state, other);
    preview();
    paint(state);
    input.dispatchEvent(new CustomEvent("gf-slide", { bubbles: true, detail: { slider, index: index() } }));
  };
  input.onpointerdown = () => (row.dragging = true);
  input.onpointerup = input.onpointercancel = () => (row.dragging = false);
  input.onchange = () => surroundings.emit?.({ set: { [slider.name]: String(values[index()]) } });
}

// True if it is not the figure that was there, which is told by its `source`.
export function drawFigure(host, spec, source = spec) {
  const state = states.get(host) ?? build(host);
  const isNew = state.source !== source;
  if (isNew) {
    Object.assign(state, { spec, source, frame: null });
    host.dataset.figure = spec.key;
    for (const [name, row] of state.sliders)
      if (!spec.sliders.some((slider) => slider.name === name)) state.sliders.delete(name), row.remove();
    spec.sliders.forEach((slider) => drawSlider(state, slider));
    paintInTurn(state);
  } else if (state.ink !== getComputedStyle(host).color) paint(state); // the theme changed
  state.ink = getComputedStyle(host).color;
  return isNew;
}

function repaintAll() {
  for (const host of document.querySelectorAll("[data-figure]")) paint(states.get(host));
}
addEventListener("gf-restyle", () => requestAnimationFrame(repaintAll));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => requestAnimationFrame(repaintAll));
