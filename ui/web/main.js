// Entry point of both components. JavaScript here only draws and passes events on.
import { drawFigure } from "./figure.js";
import { drawFrame } from "./frame.js";

await new Promise((done) => {
  const href = new URL("style.css", import.meta.url);
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
  link.onload = link.onerror = done;
  document.head.append(link);
});

export function draw(component, root) {
  const source = new TextDecoder().decode(component.data);
  const host = component.parentElement.querySelector(".gf-host");
  const spec = JSON.parse(source);
  if (spec.kind === "frame") drawFrame(host, spec, component);
  else drawFigure(host, spec, source, root);
}
