// Anything with a `data-event` attribute is a control.
import { emit } from "./events.js";
import { follow } from "./leaving.js";

function activate(source) {
  const { dataset } = source;
  if (dataset.confirm && source.textContent !== dataset.confirm) {
    const label = source.textContent;
    source.textContent = dataset.confirm;
    return source.addEventListener("blur", () => (source.textContent = label), { once: true });
  }
  follow(JSON.parse(dataset.event));
  if (source.role !== "switch") return;
  [dataset.event, dataset.next] = [dataset.next, dataset.event];
  source.ariaChecked = String(source.ariaChecked !== "true");
}

const controlAt = (event) => (event.metaKey || event.ctrlKey || event.shiftKey ? null : event.target.closest?.("[data-event]:not(:disabled)"));

document.addEventListener("click", (event) => {
  const source = controlAt(event);
  if (!source) return;
  event.preventDefault();
  if (!rescued) activate(source);
});

// A control that is redrawn or moved between press and release gets no click from the browser.
let pressed = null;
let rescued = false;
document.addEventListener("pointerdown", (event) => {
  pressed = event.button === 0 && { source: controlAt(event) ?? event.target.closest?.("form button"), x: event.clientX, y: event.clientY };
});
document.addEventListener("pointerup", (event) => {
  const { source, x, y } = pressed || {};
  pressed = null;
  const under = document.elementFromPoint(event.clientX, event.clientY);
  if (!source || (source.contains(under) && source.contains(event.target)) || Math.hypot(event.clientX - x, event.clientY - y) > 4) return;
  if (source.dataset.event) activate(source);
  else source.click();
  rescued = true;
  setTimeout(() => (rescued = false));
});

document.addEventListener("keydown", (event) => {
  const source = controlAt(event);
  if (!source || event.target.matches("a, button") || ![" ", "Enter"].includes(event.key)) return;
  event.preventDefault();
  activate(source);
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("select[data-commands]")) return;
  const event = JSON.parse(target.value);
  // The menu goes on naming what is on screen, until the server says otherwise.
  for (const option of target.options) option.selected = option.defaultSelected;
  emit(event);
});
