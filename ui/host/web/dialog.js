// The one dialog. Python gives its markup, and what is being typed in it survives redrawing.
import { awaitingAction, emit } from "./events.js";

export const dialog = document.createElement("dialog");
dialog.className = "gf gf-dialog";
dialog.dataset.part = "dialog";
dialog.setAttribute("aria-labelledby", "gf-dialog-title");
let drawn = "";

const hasChanged = (box) => (box.type === "checkbox" ? box.checked !== box.defaultChecked : box.value !== box.defaultValue);

export function drawDialog(name, html = "") {
  if (awaitingAction("dialog")) return;
  if (html !== drawn) {
    const isSame = dialog.open && dialog.dataset.name === name;
    const kept = isSame ? [...dialog.querySelectorAll("input[name]")].filter((box) => hasChanged(box) || box === document.activeElement) : [];
    const [scrolled, focused] = [dialog.querySelector(".gf-dialog-body")?.scrollTop, document.activeElement];
    dialog.innerHTML = drawn = html;
    for (const box of kept) dialog.querySelector(`input[name=${box.name}]`)?.replaceWith(box);
    if (kept.includes(focused)) focused.focus();
    if (isSame) dialog.querySelector(".gf-dialog-body").scrollTop = scrolled;
  }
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
dialog.onpointerdown = (event) => event.target === dialog && close(event);
dialog.onclick = (event) => {
  const { target } = event;
  if ("closes" in target.dataset) close(event);
  if (!target.dataset.copy) return;
  getSelection().selectAllChildren(dialog.querySelector(".gf-link"));
  navigator.clipboard?.writeText(target.dataset.copy).then(() => (target.textContent = "Copied"), () => {});
};

dialog.onsubmit = (event) => {
  const form = event.target;
  event.preventDefault();
  emit({ action: form.dataset.submit, argument: JSON.stringify(Object.fromEntries(new FormData(form))) });
  if (!("keeps" in form.dataset)) form.reset();
};

dialog.onchange = ({ target }) => {
  if (target.dataset.change) {
    emit({ action: target.dataset.change, argument: (target.defaultValue = target.value) });
  }
  const file = target.dataset.upload && target.files[0];
  if (!file) return;
  const reader = new FileReader();
  reader.onload = () => {
    const data = reader.result.split(";base64,")[1] ?? "";
    emit({ action: target.dataset.upload, argument: JSON.stringify({ name: file.name, size: file.size, data }) });
    target.value = "";
  };
  reader.readAsDataURL(file.slice(0, +target.dataset.most)); // Python refuses a larger one by its size
};
