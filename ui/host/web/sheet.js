// Grids of numbers. Pointing at a cell lights its sources and shows its note; some can be typed in.
// Typing needs the `app`, with its `drafts` and `emit`. A saved talk has none.

const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const states = new WeakMap();

const cellAt = (target) => target.closest?.("[data-cell]");
// A grid can stand in several places, and redrawing replaces them all.
const placeOf = ({ grids }, cell) => ({ name: cell.dataset.cell, copy: [...copies(grids, cell.dataset.cell)].indexOf(cell) });
const copies = (grids, name) => grids.querySelectorAll(`[data-cell="${name}"]`);
const find = ({ grids }, place) => place && copies(grids, place.name)[place.copy];

function light(state) {
  const { grids, spec, note, nudges } = state;
  const cell = find(state, state.editing ?? state.pointed) ?? find(state, state.chosen);
  for (const lit of grids.querySelectorAll("[data-lit]")) delete lit.dataset.lit;
  note.innerHTML = cell ? spec.notes[cell.dataset.cell] : `<span>${spec.hint} ${state.app ? spec.typing_hint : ""}</span>`;
  nudges.hidden = !state.app || !cell || cell !== find(state, state.chosen) || !cell.matches("td[data-value]:not([data-cell^=id], [data-cell^=target])");
  if (!cell) return;
  const { cell: name, from } = cell.dataset;
  const mark = (cells, how) => cells.forEach((each) => (each.dataset.lit = how));
  if (from === undefined) mark(grids.querySelectorAll(`[data-from~="${name}"]`), "reader");
  for (const source of from ? from.split(" ") : []) mark(copies(grids, source), "source");
  mark(copies(grids, name), "self");
}

// The box lies over the grids and not in them, so that no redrawing takes away what is being typed.
function placeBox(state) {
  const cell = find(state, state.editing);
  if (!cell) return closeBox(state);
  const { offsetLeft, offsetTop, offsetParent: table, offsetWidth, offsetHeight } = cell;
  const [left, top] = [table.offsetLeft + offsetLeft, table.offsetTop + offsetTop];
  Object.assign(state.box.style, { left: `${left}px`, top: `${top}px`, minWidth: `${offsetWidth}px`, height: `${offsetHeight}px` });
}

function openBox(state, cell, typed) {
  const { box } = state;
  state.editing = state.chosen = placeOf(state, cell);
  Object.assign(box, { hidden: false, value: typed ?? cell.dataset.value });
  if (typed) state.app.drafts.add(state.commit);
  placeBox(state);
  box.focus({ preventScroll: true });
  if (!typed) box.select();
  light(state);
}

function closeBox(state) {
  const [cell, hadFocus] = [find(state, state.editing), document.activeElement === state.box];
  state.app.drafts.delete(state.commit);
  state.editing = null;
  if (hadFocus) cell?.focus({ preventScroll: true });
  state.box.hidden = true;
}

function move(cell, [down, across]) {
  const row = cell.closest("tbody").rows[cell.parentElement.sectionRowIndex + down];
  const next = row?.cells[cell.cellIndex + across];
  if (next?.dataset.cell) next.focus();
}

function listen(state) {
  const { grids, box } = state;
  const { drafts, emit } = state.app ?? {};
  const takesTyping = (cell) => emit && "value" in cell.dataset;
  let byFinger = false;
  grids.onpointerover = grids.onpointerleave = ({ target, pointerType }) => {
    const cell = pointerType !== "touch" && cellAt(target);
    state.pointed = cell ? placeOf(state, cell) : null;
    light(state);
  };
  // A finger's first tap only chooses, or the keyboard would cover the sum.
  grids.onpointerdown = ({ target, pointerType }) => void (byFinger = pointerType === "touch" && cellAt(target) !== find(state, state.chosen));
  grids.addEventListener("focusin", ({ target }) => {
    if (!cellAt(target) || state.isRedrawing) return;
    for (const other of target.closest("table").querySelectorAll("[tabindex='0']")) other.tabIndex = -1;
    target.tabIndex = 0;
    [state.chosen, state.pointed] = [placeOf(state, target), null];
    light(state);
  });
  grids.onclick = ({ target }) => {
    const cell = cellAt(target);
    if (cell && takesTyping(cell) && !byFinger) return openBox(state, cell);
    if (!cell && !target.closest("header")) state.chosen = null;
    light(state);
  };
  grids.onkeydown = (event) => {
    const [cell, { key }] = [cellAt(event.target), event];
    if (key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey) emit?.({ action: "undo_edit" });
    if (!cell || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in MOVES) move(cell, MOVES[key]);
    else if (takesTyping(cell) && /^(Enter|F2|\S)$/u.test(key)) openBox(state, cell, /^\S$/u.test(key) ? key : undefined);
    else return;
    event.preventDefault();
  };
  state.commit = () => {
    if (!drafts.delete(state.commit)) return;
    if (box.value.trim()) emit({ action: "type", argument: `${state.editing.name}=${box.value}` });
  };
  box.oninput = () => drafts.add(state.commit);
  box.onblur = () => state.editing && (state.commit(), closeBox(state));
  box.onkeydown = (event) => {
    if (event.isComposing || !["Enter", "Escape", "Tab", "ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    if (event.key !== "Escape") state.commit();
    const cell = find(state, state.editing);
    closeBox(state);
    if (cell && event.key !== "Enter" && event.key !== "Escape") move(cell, MOVES[event.key] ?? [0, event.shiftKey ? -1 : 1]);
  };
  for (const button of state.nudges.children) button.onclick = () => emit({ action: "nudge", argument: `${state.chosen.name}=${button.value}` });
}

function build(host, app) {
  host.innerHTML = `<div class="gf gf-sheet"><div class="gf-grids"></div>
    <input type="text" aria-label="New value" autocomplete="off" autocapitalize="off" hidden>
    <footer><p role="status" aria-label="Sum"></p><div hidden><button class="gf-button" value="-0.5">− 0.5</button>
    <button class="gf-button" value="0.5">+ 0.5</button></div><p></p></footer></div>`;
  const [grids, box, footer] = host.firstChild.children;
  const [note, nudges, status] = footer.children;
  const state = { grids, box, note, nudges, status, app };
  listen(state);
  states.set(host, state);
  return state;
}

export function drawSheet(host, spec, app) {
  const state = states.get(host) ?? build(host, app);
  const focused = state.grids.contains(document.activeElement) && cellAt(document.activeElement);
  const [isNew, place] = [state.spec?.html !== spec.html, focused && placeOf(state, focused)];
  state.spec = spec;
  state.status.innerHTML = spec.status;
  if (isNew) {
    state.isRedrawing = true;
    state.grids.innerHTML = spec.html;
    if (place) find(state, place)?.focus({ preventScroll: true });
    state.isRedrawing = false;
  }
  if (state.editing) placeBox(state);
  light(state);
  host.dataset.sheet = spec.key;
  host.dataset.painted = performance.now();
}
