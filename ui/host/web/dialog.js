// The one dialog. Python gives its markup, and what is being typed in it survives redrawing.
import { awaitingAction, emit } from "./events.js";
import { takeFiles } from "./upload.js";

export const dialog = document.createElement("dialog");
dialog.className = "gf gf-dialog";
dialog.dataset.part = "dialog";
dialog.setAttribute("aria-labelledby", "gf-dialog-title");
let drawn = "";

// Elements are changed in place, so that a box keeps its text, a button its press, and a file box
// its open chooser.
function update(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.type !== fresh.type) return old.replaceWith(fresh);
  if (old.nodeType === Node.TEXT_NODE) return void (old.data = fresh.data);
  if (old.matches("input[name]") && old.defaultValue !== fresh.defaultValue && old !== document.activeElement) old.value = fresh.defaultValue;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  updateChildren(old, fresh);
}

function updateChildren(old, fresh) {
  const [present, wanted] = [[...old.childNodes], [...fresh.childNodes]];
  wanted.forEach((child, at) => (present[at] ? update(present[at], child) : old.append(child)));
  for (const child of present.slice(wanted.length)) child.remove();
}

export function drawDialog(name, html = "") {
  if (awaitingAction("dialog")) return;
  if (!dialog.open || dialog.dataset.name !== name) dialog.innerHTML = html;
  else if (html !== drawn) updateChildren(dialog, Object.assign(document.createElement("div"), { innerHTML: html }));
  drawn = html;
  dialog.dataset.name = name;
  if (name && !dialog.open) dialog.showModal();
  if (!name && dialog.open) dialog.close();
}

function close(event) {
  event.preventDefault();
  dialog.close();
  emit({ action: "dialog", argument: "" });
}
dialog.oncancel = close;
// Only a press on the backdrop, so that selecting text past the edge doesn't close it.
dialog.addEventListener("pointerdown", (event) => event.target === dialog && close(event));
dialog.onclick = (event) => {
  const { target } = event;
  if ("closes" in target.dataset) close(event);
  if (!target.dataset.copy) return;
  getSelection().selectAllChildren(target.closest(".gf-stack").querySelector(".gf-link"));
  navigator.clipboard?.writeText(target.dataset.copy).then(() => (target.textContent = "Copied"), () => {});
};

dialog.onsubmit = (event) => {
  const form = event.target;
  event.preventDefault();
  emit({ action: form.dataset.submit, argument: JSON.stringify(Object.fromEntries(new FormData(form))) });
  if (!("keeps" in form.dataset)) form.reset();
};

dialog.onchange = async ({ target }) => {
  const { change, upload, most } = target.dataset;
  if (change) emit({ action: change, argument: target.value });
  if (upload && target.files.length) emit({ action: upload, argument: await takeFiles(target, +most) });
};
