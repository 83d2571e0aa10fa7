// Entry point of the one component. JavaScript here only draws and passes events on.
import "./clicks.js";
import { acknowledge, askAgain, drafts, emit, greet, mirror } from "./events.js";
import { drawField } from "./field.js";
import { drawFigure, startFigures } from "./figure.js";
import { drawFilm } from "./film.js";
import { drawFrame } from "./frame.js";
import { jsonIn } from "./held.js";
import { drawSheet } from "./sheet.js";

export async function start(root) {
  const own = ["streamlit", "frame", "lessons", "by_hand", "exercises", "why", "fine_tuning", "teaching", "inference", "presenting", "embed"].map((name) => new URL(`${name}.css`, import.meta.url));
  const engines = ["theme", "glossary", "player", "figure"].map((name) => `${root.figures}${name}.css`);
  await Promise.all([startFigures(root), ...[...engines, ...own].map((href) => new Promise((done) => {
    document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href, onload: done, onerror: done }));
  }))]);
}

export function draw(component, root) {
  const source = jsonIn(new TextDecoder().decode(component.data));
  const host = component.parentElement.querySelector(".gf-host");
  if (!source) return askAgain();
  const spec = JSON.parse(source);
  if (spec.kind === "plot" || spec.kind === "drawing") return drawFigure(host, spec, source);
  if (spec.kind === "film") return drawFilm(host, spec, root);
  if (spec.kind === "sheet") return drawSheet(host, spec, { drafts, emit });
  if (spec.kind === "field") return drawField(host, spec);
  const isNew = !host.dataset.painted;
  host.dataset.painted = performance.now();
  if (spec.kind === "hello") return greet(component, root);
  if (spec.kind === "frame") acknowledge(spec, component, isNew);
  mirror(spec, root);
  if (spec.kind === "frame") drawFrame(spec);
}
