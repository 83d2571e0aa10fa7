// One box, menu or slider for a declared setting. It is made once and kept, so no redrawing can
// take away what is being typed in it.
import { drawAnswer } from "./answer.js";
import { awaiting, drafts, emit } from "./events.js";
import { inTalk } from "./keyboard.js";
import { takeFiles } from "./upload.js";

const CONTROLS = {
  line: `<input type="text" dir="auto" autocomplete="off">`,
  paragraph: `<textarea rows="6" dir="auto"></textarea>`,
  message: `<textarea rows="1" dir="auto"></textarea><button class="gf-button gf-primary">Send</button>`,
  number: `<input type="number"><button tabindex="-1" aria-hidden="true">−</button><button tabindex="-1" aria-hidden="true">+</button>`,
  slider: `<input type="range"><output></output>`,
  menu: `<select></select>`,
  file: `<input type="file">`,
};
const fields = new Map();

function build({ control, page, name }) {
  const element = Object.assign(document.createElement("div"), { className: `gf-field gf-${control}` });
  element.innerHTML = `<label for="gf-${name}"></label><div>${CONTROLS[control]}</div>`;
  const [box, ...extras] = element.lastChild.children;
  const field = { element, box, sent: 0, spec: null };
  box.id = `gf-${name}`;
  if (control === "file") {
    box.onchange = async () => box.files.length && emit({ on: page, action: field.spec.action, argument: await takeFiles(box, field.spec.most) });
    return field;
  }

  const send = (action) => {
    const set = field.spec.value === null ? {} : { [name]: box.value }; // null: too large to be a setting
    field.sent = emit({ set, on: page, typed: !action, action, argument: action && box.value });
  };
  field.commit = () => {
    if (!drafts.delete(field.commit)) return;
    const { badInput, rangeOverflow, rangeUnderflow } = box.validity;
    if (control === "number" && (badInput || rangeOverflow || rangeUnderflow || !box.value)) {
      if (document.activeElement === box) box.reportValidity();
      else box.value = field.spec.value;
    } else send(control === "message" ? undefined : field.spec.action);
  };
  const submit = () => {
    if (control !== "message") return field.commit();
    drafts.delete(field.commit);
    if (!box.value.trim()) return;
    send(field.spec.action);
    box.value = "";
  };
  box.oninput = () => {
    drafts.add(field.commit);
    if (control === "slider") extras[0].textContent = box.value;
  };
  box.onchange = field.commit;
  box.onblur = () => {
    if (!box.isConnected) return;
    field.commit();
    if (control === "number" && !box.validity.valid) show(field);
  };
  box.onkeydown = (event) => {
    const isLineBreak = control === "paragraph" ? !event.ctrlKey && !event.metaKey : event.shiftKey;
    if (event.key !== "Enter" || event.isComposing || isLineBreak || control === "menu") return;
    event.preventDefault();
    submit();
    if (inTalk()) box.blur();
  };
  if (control === "message") extras[0].onclick = submit;
  if (control === "number")
    extras.forEach((button, isPlus) => {
      button.onclick = () => {
        const { low, high, step } = field.spec;
        box.value = Math.min(high, Math.max(low, +(+box.value + (isPlus ? step : -step)).toPrecision(10)));
        drafts.add(field.commit);
        field.commit();
      };
    });
  return field;
}

function show({ box, spec }) {
  if (spec.value !== null && box.value !== spec.value) box.value = spec.value;
  if (spec.control === "slider") box.nextSibling.textContent = spec.value;
}

export function drawField(host, spec) {
  if (spec.control === "answer") return drawAnswer(host, spec);
  const key = [spec.page, spec.name, spec.control].join();
  if (!fields.has(key)) fields.set(key, build(spec));
  const field = fields.get(key);
  const { element, box } = field;
  element.firstChild.textContent = spec.label;
  if (spec.several) box.multiple = true;
  if (spec.hint) box.placeholder = spec.hint;
  if ("low" in spec) Object.assign(box, { min: spec.low, max: spec.high, step: spec.control === "number" && spec.step < 1 ? "any" : spec.step });
  if (spec.options && String(spec.options) !== String(field.spec?.options))
    box.replaceChildren(...spec.options.map(([value, label]) => new Option(label, value)));
  field.spec = spec;
  const isCurrent = spec.edited >= field.sent || !awaiting(spec.name);
  if (isCurrent && !drafts.has(field.commit)) show(field);
  if (host.firstChild !== element) host.replaceChildren(element);
  host.dataset.painted = performance.now();
}
