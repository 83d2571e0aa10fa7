// Draws named shapes as SVG, at any point on their way from one keyframe to another.
const SVG = "http://www.w3.org/2000/svg";
const DEFAULTS = { opacity: 1, turn: 0, wipe_x: 0, wipe_y: 0, fill: "", stroke: "" };
const COLOURS = ["fill", "stroke", "colour"];
const TIMES = { leaving: [0, 0.2], staying: [0.1, 0.65], entering: [0.6, 0.95] };
const SHADES = 14;
const NUMBER = /-?[\d.]+/g;
const ruler = new OffscreenCanvas(1, 1).getContext("2d");

const eased = (part) => (part <= 0 ? 0 : part >= 1 ? 1 : part * part * (3 - 2 * part));
const paint = (name) => (!name ? "transparent" : name.includes("(") ? name : `var(--gf-${name})`);
const make = (name, parent) => parent.appendChild(document.createElementNS(SVG, name));
const set = (node, attributes) => Object.entries(attributes).forEach(([name, value]) => (value == null ? node.removeAttribute(name) : node.setAttribute(name, value)));

// Other words, or another count of numbers, can't be moved to: they fade in as a new shape.
const keyOf = ({ kind, name, words, anchor, values, columns, route }) => [kind, name, words, anchor, values?.length, columns, route?.replace(NUMBER, "")].join("|");

function between(from, to, part) {
  if (part === 0 || part === 1) return part ? to : from;
  const mixed = (a, b) => (a === null || b === null ? b : a + (b - a) * part);
  const now = { ...to };
  for (const [name, b] of Object.entries(to)) {
    const a = from[name];
    if (a === b || a === undefined || name === "lane") continue;
    if (typeof b === "number") now[name] = mixed(a, b);
    else if (COLOURS.includes(name)) now[name] = `color-mix(in srgb, ${paint(b)} ${Math.round(100 * part)}%, ${paint(a)})`;
    else if (name === "values") now[name] = b.map((value, at) => mixed(a[at], value));
    else if (name === "route") {
      const earlier = a.match(NUMBER);
      now[name] = b.replace(NUMBER, (value) => mixed(+earlier.shift(), +value).toFixed(1));
    }
  }
  return now;
}

// Thousands of cells are a few paths, one for each shade. They are drawn one unit to a cell.
function shade(group, { values, columns, limit, fill }) {
  const routes = new Map();
  let under = "";
  values.forEach((value, at) => {
    if (value === null) return;
    const level = Math.sign(value) * Math.round(SHADES * Math.min(1, Math.abs(value) / limit));
    const square = `M${at % columns}.05 ${Math.floor(at / columns)}.05h.9v.9h-.9z`;
    if (level) routes.set(level, (routes.get(level) ?? "") + square);
    else under += square;
  });
  group.replaceChildren();
  set(make("path", group), { d: under, style: `fill:${paint("grid")}` });
  for (const [level, d] of routes)
    set(make("path", group), { d, style: `fill:color-mix(in srgb, ${paint(level < 0 ? "negative" : fill)} ${(100 * Math.abs(level)) / SHADES}%, ${paint("grid")})` });
}

const DRAW = {
  box(node, { x, y, width, height, radius, fill, stroke }) {
    set(node, { x, y, width: Math.max(0, width), height: Math.max(0, height), rx: Math.min(radius, width / 2, height / 2) });
    Object.assign(node.style, { fill: paint(fill), stroke: paint(stroke) });
  },
  line(node, { route, colour, thickness, dashed }) {
    set(node, { d: route, "stroke-width": thickness, "stroke-dasharray": dashed ? "4 6" : null });
    node.style.stroke = paint(colour);
  },
  text(node, { x, y, words, size, colour, anchor, bold, turn, room }, font) {
    const lines = words.split("\n");
    if (!node.firstChild) lines.forEach((line, at) => (set(make("tspan", node), { x: 0, y: `${1.25 * at}em` }), (node.lastChild.textContent = line)));
    set(node, { transform: `translate(${x} ${y}) rotate(${turn})`, "font-size": size, "text-anchor": anchor, "font-weight": bold ? 650 : 400 });
    node.style.fill = paint(colour);
    if (!room) return;
    ruler.font = `${bold ? 650 : 400} 20px ${font}`;
    lines.forEach((line, at) => set(node.children[at], { textLength: (ruler.measureText(line).width * size) / 20 > room ? room : null, lengthAdjust: "spacingAndGlyphs" }));
  },
  cells(node, shape, font, before) {
    const { x, y, width, height, values, columns, stroke } = shape;
    if (!node.firstChild) make("rect", node), make("g", node);
    const [edge, squares] = node.children;
    DRAW.box(edge, { x: x - 3, y: y - 3, width: width + 6, height: height + 6, radius: 5, fill: stroke && "page", stroke });
    set(squares, { transform: `translate(${x} ${y}) scale(${width / columns} ${(height * columns) / values.length})` });
    if (before?.values !== values || before.limit !== shape.limit || before.fill !== shape.fill) shade(squares, shape);
  },
};

export class Stage {
  #parts = new Map(); // by key: its element, and the shape as it is drawn now
  #tracks = [];

  constructor(svg) {
    this.svg = svg;
  }

  shapeAt(target) {
    return [...this.#parts.values()].find(({ node }) => node.contains(target));
  }

  // From the keyframe `from`, or without one from whatever is drawn now.
  plan(to, cues = {}, from = null) {
    this.font = getComputedStyle(this.svg).fontFamily;
    const keyed = (shapes) => new Map(shapes.map((shape) => [keyOf(shape), { ...DEFAULTS, ...shape }]));
    const before = from ? keyed(from) : new Map([...this.#parts].filter(([, { now }]) => now?.opacity > 0).map(([key, { now }]) => [key, now]));
    const after = keyed(to);
    this.#tracks = [...before].filter(([key]) => !after.has(key)).map(([key, a]) => ({ key, a, b: { ...a, opacity: 0, event: null }, times: TIMES.leaving, isLeaving: true }));
    for (const [key, b] of after) {
      const { start, end, ...origin } = cues[b.name] ?? {};
      const known = before.get(key);
      if (known?.values && String(known.values) === String(b.values)) b.values = known.values;
      const a = known ?? { ...b, opacity: "wipe_x" in origin || "wipe_y" in origin ? b.opacity : 0, ...origin };
      const isStill = Object.keys(b).every((name) => a[name] === b[name]);
      this.#tracks.push({ key, a: isStill ? b : a, b, times: start === undefined ? TIMES[known ? "staying" : "entering"] : [start, end] });
    }
    for (const [key, { node }] of this.#parts) if (!before.has(key) && !after.has(key)) node.remove(), this.#parts.delete(key);
    let last = null;
    for (const track of this.#tracks) {
      const { key, b } = track;
      if (!this.#parts.has(key)) this.#parts.set(key, { node: document.createElementNS(SVG, { box: "rect", text: "text", line: "path", cells: "g" }[b.kind]) });
      const { node } = (track.part = this.#parts.get(key));
      const isControl = b.event && b.tip && !b.is_aside;
      set(node, {
        class: `gf-${b.kind}-shape${b.tip || b.tips || b.event ? " gf-answers" : ""}${b.chooses ? " gf-chooses" : ""}`,
        "data-name": b.name,
        "data-lane": b.lane,
        ...(b.picks ? {} : { "data-event": b.event && JSON.stringify(b.event) }),
        role: isControl ? "button" : null,
        tabindex: isControl ? 0 : null,
        "aria-label": isControl ? b.tip : null,
      });
      // Moving an element would take its focus away, so only those out of order are moved.
      const isInOrder = node.isConnected && (!last || !after.has(key) || last.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING);
      if (!isInOrder) last ? last.after(node) : this.svg.prepend(node);
      if (after.has(key)) last = node;
    }
  }

  // Once a movement is over, what has faded out can go.
  settle() {
    this.#tracks = this.#tracks.filter(({ key, part, isLeaving }) => !isLeaving || void (part.node.remove(), this.#parts.delete(key)));
  }

  draw(progress) {
    for (const { a, b, times: [start, end], part } of this.#tracks) {
      const now = a === b ? b : between(a, b, progress >= 1 ? 1 : eased((progress - start) / (end - start)));
      if (now === part.now) continue;
      const { style } = part.node;
      const isHidden = now.opacity === 0 || now.wipe_x === 1 || now.wipe_y === 1;
      style.display = isHidden ? "none" : "";
      if (!isHidden) {
        DRAW[now.kind](part.node, now, this.font, part.drawn);
        part.drawn = now;
        // A group's opacity costs a layer of its own, which a single shape doesn't need.
        if (now.kind === "cells") style.opacity = now.opacity;
        else style.fillOpacity = style.strokeOpacity = now.opacity;
        const cut = (wipe) => (wipe ? `${100 * wipe}%` : "-40px");
        style.clipPath = now.wipe_x || now.wipe_y ? `inset(-40px ${cut(now.wipe_x)} ${cut(now.wipe_y)} -40px) fill-box` : "";
      }
      part.now = now;
    }
  }
}
