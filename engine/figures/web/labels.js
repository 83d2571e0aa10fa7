// Names beside a chart's points. They are placed here, as only the browser knows how large the
// chart and its letters are, and where a 3D one has been turned to.
import { surroundings } from "./surroundings.js";

const SVG = "http://www.w3.org/2000/svg";
const DIRECTIONS = [[0, -1], [0, 1], [1, 0], [-1, 0], [0.8, -0.8], [-0.8, -0.8], [0.8, 0.8], [-0.8, 0.8]];
const DISTANCES = [7, 18, 32, 48, 66, 88, 115, 150]; // beyond the first, a line leads to the point
const ruler = new OffscreenCanvas(1, 1).getContext("2d");

const times = (matrix, vector) => [0, 1, 2, 3].map((row) => vector.reduce((sum, value, at) => sum + matrix[4 * at + row] * value, 0));

// The trace's points in pixels, and the area in which their labels may lie.
function located({ _fullLayout: layout }, trace) {
  const [x, y] = [Array.from(trace.x), Array.from(trace.y)];
  if (trace.type === "scatter3d") {
    const { glplot, dataScale } = layout.scene._scene;
    const { model, view, projection } = glplot.cameraParams;
    const { l, t, w, h } = layout._size;
    const points = x.map((_, at) => {
      const place = [x[at], y[at], trace.z[at]].map((value, axis) => value * dataScale[axis]);
      const [across, up, , depth] = times(projection, times(view, times(model, [...place, 1])));
      return [l + (w * (1 + across / depth)) / 2, t + (h * (1 - up / depth)) / 2];
    });
    return { points, area: [l, t, l + w, t + h] };
  }
  const [across, down] = [layout[trace.xaxis.replace("x", "xaxis")], layout[trace.yaxis.replace("y", "yaxis")]];
  const points = x.map((_, at) => [across._offset + across.l2p(x[at]), down._offset + down.l2p(y[at])]);
  return { points, area: [across._offset, down._offset, across._offset + across._length, down._offset + down._length] };
}

const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
const within = (a, b) => a[0] >= b[0] && a[1] >= b[1] && a[2] <= b[2] && a[3] <= b[3];

function shape(name, attributes) {
  const made = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

export function drawLabels(chart, labels, reach) {
  chart.querySelector(".gf-labels")?.remove();
  if (!labels?.length) return;
  const { fontSize, fontFamily } = getComputedStyle(chart);
  ruler.font = `${fontSize} ${fontFamily}`;
  const traces = new Map(labels.map(({ trace }) => [trace, null]));
  for (const trace of traces.keys()) if (chart._fullData[trace].visible === true) traces.set(trace, located(chart, chart._fullData[trace]));
  const taken = [...traces.values()].flatMap((each) => each?.points ?? []).map(([x, y]) => [x - 5, y - 5, x + 5, y + 5]);
  const layer = shape("svg", { class: "gf-labels", width: chart._fullLayout.width, height: chart._fullLayout.height });
  let left = labels.filter(({ trace }) => traces.get(trace));
  // Every label tries the nearest places before any moves further out.
  for (const distance of DISTANCES.slice(0, reach)) {
    left = left.filter(({ trace, point, text, colour, event }) => {
      const { points, area } = traces.get(trace);
      const [x, y] = points[point];
      if (!within([x, y, x, y], area)) return false;
      const [w, h] = [ruler.measureText(text).width / 2 + 2, parseFloat(fontSize) * 0.66];
      const boxes = DIRECTIONS.map(([dx, dy]) => [x + dx * distance + Math.sign(dx) * w, y + dy * distance + Math.sign(dy) * h]).map(([cx, cy]) => [cx - w, cy - h, cx + w, cy + h]);
      const free = boxes.find((box) => within(box, area) && !taken.some((other) => overlap(box, other)));
      if (!free) return true;
      taken.push(free);
      const paint = `var(--gf-${colour.slice(1)})`;
      const [x2, y2] = [Math.min(Math.max(x, free[0]), free[2]), Math.min(Math.max(y, free[1]), free[3])];
      if (distance > DISTANCES[0]) layer.prepend(shape("line", { x1: x, y1: y, x2, y2, style: `stroke:${paint}` }));
      const label = layer.appendChild(shape("text", { x: free[0] + w, y: free[1] + h, style: `fill:${paint}` }));
      label.textContent = text;
      if (event && surroundings.emit) label.dataset.event = JSON.stringify(event);
      return false;
    });
  }
  chart.append(layer);
}
