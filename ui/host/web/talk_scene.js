// One scene of a saved talk, drawn by the scripts that draw it in the app.
import { drawFigure } from "../../../engine/figures/web/figure.js";
import { Player } from "../../../engine/figures/web/player.js";
import { library } from "../../../engine/figures/web/surroundings.js";
import { drawSheet } from "./sheet.js";

let katex = null;

async function drawFormula(host, tex) {
  delete host.dataset.painted;
  const { default: typesetter } = await (katex ??= library("katex").then((address) => import(address)));
  typesetter.render(tex, host, { displayMode: true, throwOnError: false });
  host.dataset.painted = performance.now();
}

export class Scene {
  #shown = new Map(); // by element: the piece that it has
  #film = null; // the one whose beats the clicker steps through

  // Someone who has gone back to a scene comes in at its last beat.
  constructor(root, scene, pool, fromItsEnd) {
    Object.assign(this, { root, scene, pool, fromItsEnd });
    root.innerHTML = `<div class="gf-box">${scene.layout}</div>`; // its listener goes with it
    this.hosts = [...root.querySelectorAll("[data-piece]")];
    this.#draw(scene.pieces);
    root.firstChild.addEventListener("gf-slide", (event) => this.#slide(event));
  }

  // The same scene, as Python drew it for one of a question's answers.
  after(choice) {
    const next = new Scene(this.root, { ...this.scene, ...this.scene.choices[choice], stops: {} }, this.pool);
    this.root.querySelector(`[data-choice="${choice}"]`).focus();
    return next;
  }

  // False if the scene has no more that way.
  step(by) {
    const { player, stretch } = this.#film ?? {};
    const isWithin = player && player.beat + by >= stretch[0] && player.beat + by <= stretch[1];
    if (isWithin) player.step(by);
    return isWithin || this.#stepSlider(by);
  }

  #stepSlider(by) {
    const host = this.hosts.find((it) => this.#shown.get(it).sliders?.[0]?.by_clicker);
    const input = host?.querySelector(".gf-sliders input");
    if (!input || input.value === (by > 0 ? input.max : input.min)) return false;
    input.stepUp(by);
    return input.dispatchEvent(new Event("input"));
  }

  #draw(numbers = []) {
    for (const [at, number] of Object.entries(numbers)) {
      const [host, piece] = [this.hosts[at], this.pool[number]];
      if (this.#shown.get(host) === piece) continue;
      this.#shown.set(host, piece);
      host.dataset.painted = performance.now();
      if (piece.kind === "film") this.#play(host, piece);
      else if (piece.kind === "formula") drawFormula(host, piece.tex);
      else if (piece.kind === "sheet") drawSheet(host, piece);
      else if ("html" in piece) host.innerHTML = piece.html;
      else drawFigure(host, piece);
    }
  }

  #play(host, { key, name, chapters, beat, stretch, leads, poster, reel }) {
    host.replaceChildren();
    host.dataset.film = key;
    const player = new Player(host);
    player.root.classList.toggle("gf-leads", Boolean(leads));
    player.outline(name, chapters, poster !== undefined);
    player.last = stretch?.[1] ?? Infinity;
    player.load({ poster: this.pool[poster], reel: this.pool[reel] }, stretch && this.fromItsEnd ? stretch[1] : beat);
    if (stretch) this.#film = { player, stretch };
  }

  // The rest of the scene follows a slider, or else is marked as not having followed.
  #slide({ target, detail: { slider, index } }) {
    const stop = this.scene.stops[slider.name]?.[index];
    this.#draw(stop ?? this.scene.pieces);
    const isBehind = !stop && index !== slider.index;
    for (const host of this.hosts) {
      const isComputed = !host.contains(target) && host.querySelector(".gf-answer, .gf-takeaway, .gf-card, .gf-figure");
      if (isComputed && isBehind) host.dataset.behind = `For ${slider.label} ${slider.text}:`;
      else delete host.dataset.behind;
    }
  }
}
