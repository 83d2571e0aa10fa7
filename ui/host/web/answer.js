// The boxes of an exercise. They are kept for each exercise, so no redrawing takes away what is typed.
import "./arrival.js";
import { drafts, emit } from "./events.js";

const TYPING_PAUSE_MS = 200;
const forms = new Map();
const make = (name, properties) => Object.assign(document.createElement(name), properties);

function build({ labels, live, steps, page, about }) {
  const form = { element: make("form", { className: "gf-field gf-boxes" }), boxes: [], sent: 0, isEdited: false };
  let pause = null;
  const send = (action, typed) => {
    clearTimeout(pause);
    drafts.delete(draw);
    form.isEdited = false;
    form.sent = emit({ on: page, action, typed, argument: JSON.stringify({ ...about, entered: form.boxes.map((box) => box.value) }) });
  };
  const draw = () => send("try_answer", true);

  labels.forEach((label, at) => {
    const box = make("input", { type: "text", id: `gf-answer-${at}`, autocomplete: "off", autocapitalize: "off", spellcheck: false });
    const line = make("div");
    const step = (way) => {
      const typed = Number(box.value.replace("−", "-"));
      const from = Number.isNaN(typed) ? form.spec.steps.from[at] : typed; // Python reads all else
      box.value = String(Math.min(steps.high, Math.max(steps.low, +(from + way * steps.step).toPrecision(10)))).replace("-", "−");
      draw();
    };
    const stepper = (textContent, way) => make("button", { type: "button", tabIndex: -1, ariaHidden: "true", textContent, onclick: () => step(way) });
    line.append(...(steps ? [stepper("−", -1), box, stepper("+", 1)] : [box]));
    box.onkeydown = (event) => {
      const way = steps && { ArrowUp: 1, ArrowDown: -1 }[event.key];
      if (way) event.preventDefault(), step(way);
    };
    const group = form.element.appendChild(make("div", { className: steps ? "gf-number" : "" }));
    group.append(make("label", { htmlFor: box.id, textContent: label }), line);
    form.boxes.push(box);
  });
  form.element.append(make("button", { className: "gf-button gf-primary", textContent: "Check" }));
  form.element.oninput = () => {
    form.isEdited = true;
    if (!live) return;
    drafts.add(draw);
    clearTimeout(pause);
    pause = setTimeout(draw, TYPING_PAUSE_MS);
  };
  form.element.onsubmit = (event) => {
    event.preventDefault();
    send("check_answer", false);
  };
  return form;
}

export function drawAnswer(host, spec) {
  if (!forms.has(spec.key)) forms.set(spec.key, build(spec));
  const form = Object.assign(forms.get(spec.key), { spec });
  if (!form.isEdited && spec.handled >= form.sent)
    form.boxes.forEach((box, at) => box.value === (spec.values[at] ?? "") || (box.value = spec.values[at] ?? ""));
  if (host.firstChild !== form.element) host.replaceChildren(form.element);
  host.dataset.painted = performance.now();
}
