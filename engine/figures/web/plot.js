// Plotly, redrawn in place so that zoom and camera stay where the visitor left them.
import { drawLabels } from "./labels.js";
import { surroundings } from "./surroundings.js";

const RETRY_MS = 3000;
let loading = null;
const palettes = new Map();

export const phone = matchMedia("(max-width: 640px)");
export const narrow = (spec) => (phone.matches ? spec.narrow : undefined);

// It is large, and a poor link may drop it, so it is asked for until it has come.
async function loadPlotly() {
  const src = await surroundings.plotly();
  const arrives = (done) => document.head.append(Object.assign(document.createElement("script"), { src, onload: () => done(true), onerror: () => done(false) }));
  while (!(await new Promise(arrives))) await new Promise((done) => setTimeout(done, RETRY_MS));
}

// Python names colours ("@query"); the stylesheet says what they are in the current theme.
function painter(host) {
  const ink = getComputedStyle(host).color;
  if (!palettes.has(ink)) palettes.set(ink, {});
  return (name) =>
    (palettes.get(ink)[name] ??= (() => {
      const sample = host.appendChild(document.createElement("i"));
      sample.style.color = `var(--gf-${name.slice(1)})`;
      const { color } = getComputedStyle(sample);
      sample.remove();
      return color;
    })());
}

function coloured(value, paint, isColour = false) {
  if (typeof value === "string") return isColour && value[0] === "@" ? paint(value) : value;
  if (Array.isArray(value)) return value.map((item) => coloured(item, paint, isColour));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, coloured(item, paint, /color(scale|way)?$/.test(key))]));
}

function clicked({ points: [point] }) {
  const { meta } = point.data;
  const { emit } = surroundings;
  if (!meta || !emit) return;
  const listed = meta.events?.[point.pointNumber];
  if (listed) return emit(listed);
  const set = { ...meta.set };
  for (const axis of ["x", "y"]) if (meta[axis]) set[meta[axis]] = String(point[axis]);
  if (Object.keys(set).length) emit({ set, action: meta.action });
}

// A 3D chart reports a click as the button goes down, which is also how turning it begins.
let press = null;
document.addEventListener("pointerdown", ({ clientX, clientY }) => (press = { clientX, clientY }), true);
const onRelease = (event) => press && (press.event = event);
document.addEventListener("pointerup", ({ clientX, clientY }) => {
  if (press?.event && Math.hypot(clientX - press.clientX, clientY - press.clientY) < 5) clicked(press.event);
  press = null;
}, true);

// Plotly draws everything twice when a margin changes, as it does for a tick of one digit less. So
// while only a chart's numbers change, its margins may grow but don't shrink.
function steadyMargin(state, data, layout) {
  const { width, height, font, margin, uirevision, xaxis, yaxis } = layout;
  const traces = data.map(({ type, name, showscale }) => [type, name, showscale]);
  const [before, now] = [state.outline, JSON.stringify([width, height, font, margin, uirevision, xaxis?.labelalias, yaxis?.labelalias, traces])];
  state.outline = now;
  if (before !== now || !state.canvas._fullLayout) return margin;
  const { l, r, t, b } = state.canvas._fullLayout._size;
  return { ...margin, l, r, t, b };
}

export async function drawPlot(state) {
  state.canvas.classList.toggle("gf-coming", !window.Plotly);
  await (loading ??= loadPlotly());
  state.canvas.classList.remove("gf-coming");
  const { spec, frame, canvas, host } = state;
  if (!host.isConnected) return;
  const paint = painter(host);
  const data = spec.data.map((trace, index) => ({ ...trace, ...frame?.data[index], ...narrow(spec)?.data?.[index] }));
  const style = getComputedStyle(canvas);
  const layout = {
    ...spec.layout,
    ...frame?.layout,
    width: Math.max(canvas.clientWidth, 100),
    height: Math.max(canvas.clientHeight, 100),
    font: { family: style.fontFamily, size: parseFloat(style.fontSize), color: "@ink" },
  };
  for (const [name, change] of Object.entries(narrow(spec)?.layout ?? {}))
    layout[name] = name.includes("axis") ? { ...layout[name], ...change } : change;
  layout.margin = steadyMargin(state, data, layout);
  const config = { displayModeBar: false, responsive: false, showTips: false, doubleClick: "reset" };
  if (matchMedia("(pointer: coarse)").matches && !layout.scene) layout.dragmode = false; // let the page scroll
  await Plotly.react(canvas, coloured(data, paint), coloured(layout, paint), config);
  canvas.classList.toggle("gf-clickable", Boolean(surroundings.emit) && data.some((trace) => trace.meta));
  // A 3D scene knows where its camera is only once it has been rendered.
  const label = () => canvas._fullLayout && drawLabels(canvas, state.spec.labels, state.spec.label_reach);
  const labelWhenRendered = () => new Promise(requestAnimationFrame).then(label);
  if (layout.scene) await labelWhenRendered();
  else label();
  if (!state.listening) {
    canvas.on("plotly_click", (event) => (canvas._fullLayout.scene ? onRelease(event) : clicked(event)));
    for (const change of ["relayout", "relayouting", "restyle"]) canvas.on(`plotly_${change}`, labelWhenRendered);
  }
  state.listening = true;
  for (const other of alive) if (!other.isConnected) Plotly.purge(other), alive.delete(other);
  alive.add(canvas);
}

const alive = new Set(); // charts hold WebGL contexts and listeners until they are purged
