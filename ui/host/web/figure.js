// A plot or a drawing in the app. The engine's scripts draw it, as they do in a saved file.
import { awaiting } from "./events.js";
import { exportButtons } from "./export.js";
import { fitSoon } from "./fit.js";
import { follow } from "./leaving.js";
import { inHero } from "./streamlit.js";

let figures = null;

export async function startFigures(root) {
  const [{ surroundings }, loaded] = await Promise.all(["surroundings", "figure"].map((name) => import(`${root.figures}${name}.js`)));
  Object.assign(surroundings, { emit: follow, awaiting, isMain: inHero, tools: (state) => [exportButtons(() => state)], plotly: () => root.plotly });
  figures = loaded;
}

export function drawFigure(host, spec, source) {
  if (figures.drawFigure(host, spec, source)) fitSoon();
}
