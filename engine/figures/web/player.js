// Plays a reel of beats: captions, Play, a slider and tips. It knows nothing of what they show.
// Beat 0 is the poster, if there is one. The others may arrive later, when first wanted.
import { Stage } from "./stage.js";
import { surroundings } from "./surroundings.js";

const JUMP_SECONDS = 0.7;
const NARROWEST_WIDE = 720;
const SCRUBBED_PART = 0.7; // of a beat's length on the slider, over which its picture moves
const KEYS = { ArrowRight: 1, ArrowUp: 1, PageDown: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: -1 };
const BULKY = ["values", "tip"];
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

const MARKUP = `<div class="gf-screen"><svg role="group"></svg><div class="gf-tip" hidden></div>
  <label class="gf-dial" hidden><span></span><input type="range" min="0"><output></output></label></div>
  <div class="gf-words" role="status" aria-label="Caption"><strong></strong><p></p></div>
  <div class="gf-bar"><button class="gf-play"></button>
  <button class="gf-step" aria-label="Previous beat">‹</button><button class="gf-step" aria-label="Next beat">›</button>
  <div class="gf-track"><input type="range" step="any"><div class="gf-chapters" aria-hidden="true"></div></div></div>
  <button class="gf-onward" hidden></button>
  <div class="gf-extras"><details><summary>Transcript</summary><ol></ol></details></div>`;

function unpacked({ pool, beats }) {
  const whole = ([names, ...parts]) => Object.fromEntries(pool[names].map((name, at) => [name, BULKY.includes(name) ? pool[parts[at]] : parts[at]]));
  const unanswered = surroundings.emit ? {} : { event: null, picks: null, link: null };
  const listed = (numbers) => numbers.map((number) => Object.assign(whole(pool[number]), unanswered));
  return beats.map((beat) => {
    const frames = Object.entries(beat.frames).map(([screen, frame]) => [screen, { ...frame, shapes: listed(frame.shapes), variants: frame.variants.map(listed) }]);
    return { ...beat, ...unanswered, frames: Object.fromEntries(frames) };
  });
}

export class Player {
  beat = null;
  last = Infinity; // playing stops here
  isPlaying = false;
  onMove = () => {}; // the viewer has moved to another beat
  onRest = () => {}; // the picture has stopped moving
  #early = []; // the poster, and any beat that came with it
  #reel = [];
  #beats = [];
  #shown = null; // the beat on screen, which lags while the wanted one hasn't arrived
  #motion = null;
  #elapsed = 0;
  #variant = 0;
  #clock = null;

  constructor(host) {
    this.root = Object.assign(document.createElement("figure"), { className: "gf-film", innerHTML: MARKUP });
    host.append(this.root);
    const find = (selector) => this.root.querySelector(selector);
    Object.assign(this, { find, svg: find("svg"), slider: find(".gf-track input"), dial: find(".gf-dial"), tip: find(".gf-tip") });
    this.stage = new Stage(this.svg);
    // On a phone the bar stays in view when the picture may not be.
    find(".gf-bar").onclick = () => this.screen === "tall" && this.root.scrollIntoView({ block: "nearest", behavior: stillness.matches ? "instant" : "smooth" });
    find(".gf-play").onclick = () => (this.isPlaying ? this.pause() : this.play());
    this.root.querySelectorAll(".gf-step").forEach((button, isNext) => (button.onclick = () => this.step(isNext ? 1 : -1)));
    this.slider.onkeydown = (event) => {
      const to = { Home: this.first, End: this.count }[event.key] ?? this.beat + KEYS[event.key];
      if (Number.isNaN(to) || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.step(to - this.beat);
    };
    this.slider.oninput = () => this.#scrub(+this.slider.value);
    this.slider.onchange = this.slider.onpointerup = () => this.#release();
    this.dial.children[1].oninput = ({ target }) => (this.pause(), this.#vary(+target.value, 0.15));
    this.svg.onpointermove = this.svg.onpointerdown = (event) => this.#point(event);
    this.svg.onpointerleave = ({ pointerType }) => pointerType === "mouse" && this.#point(null);
    this.root.addEventListener("toggle", ({ newState }) => newState === "open" && this.pause(), true);
    new ResizeObserver(() => this.root.clientWidth && this.#shown && this.screen !== this.#screenNow() && this.#show(0)).observe(this.root);
  }

  // `chapters` are pairs of a name and a count of beats.
  outline(name, chapters, hasPoster) {
    this.first = hasPoster ? 0 : 1;
    this.count = chapters.reduce((total, [, beats]) => total + beats, 0);
    this.svg.ariaLabel = `${name}: picture`;
    Object.assign(this.slider, { ariaLabel: name, min: 0, max: this.count });
    this.root.classList.toggle("gf-still", this.count - this.first < 1);
    this.find(".gf-chapters").replaceChildren(...chapters.map(([title, beats]) => {
      const chapter = Object.assign(document.createElement("span"), { innerHTML: "<i><b></b></i><small></small>", beats });
      chapter.lastChild.textContent = title;
      chapter.style.flexGrow = beats;
      return chapter;
    }));
  }

  load({ poster, reel }, beat = this.beat) {
    if (poster !== undefined) this.#early = poster ? unpacked(poster) : [];
    if (reel !== undefined) {
      this.#reel = reel ? unpacked(reel) : [];
      this.find("ol").replaceChildren(...this.#reel.map(({ text }) => Object.assign(document.createElement("li"), { textContent: text })));
    }
    const isUnderWay = beat === 1 && this.#shown === this.#early[1];
    this.#beats = [this.#early[0], ...(this.#reel.length ? this.#reel : this.#early.slice(1))];
    this.beat = beat;
    if (isUnderWay) this.#shown = this.#beats[1];
    if (this.#beats[beat] !== this.#shown) this.#show();
    this.#drawBar();
  }

  step(by) {
    this.pause();
    this.#move(this.beat + by);
  }

  play() {
    this.isPlaying = true;
    const isOver = this.beat >= Math.min(this.last, this.count);
    if (isOver && this.beat < this.count) this.last = Infinity;
    if (this.beat === this.count) this.#move(1);
    else if (isOver || this.beat === 0 || this.#elapsed === Infinity) this.#move(this.beat + 1);
    this.#tick();
  }

  playThisBeat() {
    [this.isPlaying, this.#elapsed] = [true, 0];
    this.#tick();
  }

  get hasReel() {
    return this.#reel.length > 0;
  }

  pause() {
    this.isPlaying = false;
    this.#drawBar();
  }

  get isMoving() {
    return this.#motion !== null && !this.isWaiting;
  }

  get isWaiting() {
    return !this.#beats[this.beat];
  }

  #move(beat) {
    beat = Math.min(Math.max(beat, this.first), this.count);
    if (beat === this.beat) return;
    this.beat = beat;
    this.#show();
    this.onMove(beat);
  }

  get #bestScreen() {
    return this.root.clientWidth < NARROWEST_WIDE ? "tall" : "wide";
  }

  get posterLacksScreen() {
    return this.#early.some(({ frames }) => !frames[this.#bestScreen]);
  }

  #screenNow() {
    return this.#shown.frames[this.#bestScreen] ? this.#bestScreen : Object.keys(this.#shown.frames)[0];
  }

  #shapes(beat, variant = beat.variant) {
    const { shapes, variants } = beat.frames[this.screen];
    return [...shapes, ...(variants[variant] ?? [])];
  }

  #show(seconds, from) {
    const beat = this.#beats[this.beat];
    this.root.ariaBusy = String(!beat);
    if (!beat) return this.#drawBar();
    const isOnward = this.beat === this.shownNumber + 1;
    const isFirst = !this.#shown;
    if (beat !== this.#shown) [this.#variant, this.#elapsed] = [beat.variant, this.isPlaying ? 0 : Infinity];
    [this.#shown, this.shownNumber] = [beat, this.beat];
    this.screen = this.root.dataset.screen = this.#screenNow();
    const { size, cues } = beat.frames[this.screen];
    this.svg.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    this.root.style.setProperty("--gf-aspect", size[0] / size[1]);
    this.stage.plan(this.#shapes(beat, this.#variant), isOnward || from ? cues : {}, from);
    this.#drawWords(beat);
    this.#point(null);
    this.#start(seconds ?? (isFirst ? 0 : isOnward ? beat.moves : JUMP_SECONDS));
  }

  #drawWords({ caption, line, link, dial }) {
    const [large, small] = this.find(".gf-words").children;
    if (large.source !== caption) large.innerHTML = large.source = caption;
    if (small.source !== line) small.innerHTML = small.source = line;
    const onward = Object.assign(this.find(".gf-onward"), { hidden: !link, textContent: link?.[0] ?? "" });
    if (link) onward.dataset.event = JSON.stringify(link[1]);
    this.dial.hidden = !dial;
    if (!dial) return;
    const [title, input, output] = this.dial.children;
    Object.assign(input, { max: dial.texts.length - 1, value: this.#variant });
    title.textContent = input.ariaLabel = dial.label;
    output.textContent = input.ariaValueText = dial.texts[this.#variant];
  }

  #vary(variant, seconds) {
    this.#variant = variant;
    const shapes = this.#shapes(this.#shown, variant);
    this.stage.plan(shapes, Object.fromEntries(shapes.map(({ name }) => [name, { start: 0, end: 1 }])));
    this.#drawWords(this.#shown);
    this.#start(seconds);
  }

  #start(seconds) {
    this.#motion = { progress: 0, seconds: stillness.matches ? 0 : seconds };
    this.#advance(0);
    this.#tick();
  }

  #advance(seconds) {
    const motion = this.#motion;
    if (motion && !motion.isHeld) {
      motion.progress = motion.seconds ? Math.min(1, motion.progress + seconds / motion.seconds) : 1;
      this.stage.draw(motion.progress);
      if (motion.progress === 1) (this.#motion = null), this.stage.settle(), this.onRest();
    }
    if (this.isPlaying && !this.isWaiting) {
      const { lasts, moves, dial } = this.#shown;
      this.#elapsed += seconds;
      const stop = dial?.tour[Math.floor((dial.tour.length * (this.#elapsed - moves)) / (lasts - moves))];
      if (stop !== undefined && stop !== this.#variant) return this.#vary(stop, 0.5);
      if (this.#elapsed >= lasts) this.beat < Math.min(this.last, this.count) ? this.#move(this.beat + 1) : this.pause();
    }
    this.#drawBar();
  }

  #tick() {
    if (this.#clock !== null) return;
    let before = performance.now();
    const frame = () => {
      const now = performance.now();
      if (!this.root.isConnected) this.isPlaying = false;
      this.#advance(Math.min(0.1, (now - before) / 1000));
      before = now;
      this.#clock = this.isPlaying || (this.#motion && !this.#motion.isHeld) ? requestAnimationFrame(frame) : null;
    };
    this.#clock = requestAnimationFrame(frame);
  }

  // Under the thumb, each beat's movement is spread over its own stretch of the slider.
  #scrub(place) {
    const [before, beat] = [this.beat, Math.max(Math.ceil(place), this.first)];
    [this.isPlaying, this.beat, this.scrubbed] = [false, beat, place];
    if (beat !== before || !this.#motion?.isHeld) this.#show(JUMP_SECONDS, this.#beats[beat - 1]?.frames[this.screen] && this.#shapes(this.#beats[beat - 1]));
    if (this.#motion && !this.isWaiting) {
      Object.assign(this.#motion, { isHeld: true, progress: beat > this.first ? Math.min(1, (place - beat + 1) / SCRUBBED_PART) : 1 });
      this.stage.draw(this.#motion.progress);
    }
    if (beat !== before) this.onMove(beat);
    this.#drawBar();
  }

  #release() {
    this.scrubbed = undefined;
    if (this.#motion) this.#motion.isHeld = false;
    this.#advance(0);
    this.#tick();
  }

  #drawBar() {
    const played = this.isWaiting ? 0 : Math.min(1, this.#elapsed / this.#shown.lasts);
    let place = this.scrubbed ?? this.beat - 1 + played;
    let beat = this.beat;
    for (const chapter of this.find(".gf-chapters").children) {
      chapter.firstChild.firstChild.style.width = `${(100 * Math.min(1, Math.max(0, place / chapter.beats))).toFixed(1)}%`;
      chapter.classList.toggle("gf-current", beat > 0 && beat <= chapter.beats);
      [place, beat] = [place - chapter.beats, beat - chapter.beats];
    }
    const state = [this.beat, this.isPlaying, this.scrubbed, this.count].join();
    if (state === this.state) return;
    this.state = state;
    this.root.dataset.beat = this.beat;
    if (this.scrubbed === undefined) this.slider.value = this.beat;
    this.slider.ariaValueText = this.beat ? `${this.beat} of ${this.count}` : "Not started";
    const play = this.find(".gf-play");
    play.ariaLabel = this.isPlaying ? "Pause" : "Play";
    play.classList.toggle("gf-playing", this.isPlaying);
  }

  #point(event) {
    const { now: shape, node } = (event && this.stage.shapeAt(event.target)) ?? {};
    let tip = shape?.tip;
    if (shape?.values) {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
      const within = (part, count) => Math.min(count - 1, Math.max(0, Math.floor(part * count)));
      const [row, column] = [within((y - shape.y) / shape.height, shape.values.length / shape.columns), within((x - shape.x) / shape.width, shape.columns)];
      const cell = row * shape.columns + column;
      const named = { row: shape.down?.[row] ?? row, column: shape.across?.[column] ?? column, cell: cell + (shape.first ?? 0), value: String(shape.values[cell]).replace("-", "−") };
      const filled = (template) => template?.replace(/{(row|column|cell|value)}/g, (_, name) => named[name]);
      tip = shape.values[cell] === null ? "" : (shape.tips?.[cell] ?? filled(shape.tip));
      if (shape.picks) node.dataset.event = filled(JSON.stringify(shape.picks));
      if (shape.chooses && event.type === "pointerdown") this.#vary(column, 0.25);
    }
    if (shape && event.type === "pointerdown") this.pause();
    if (shape?.lane !== this.followed) {
      this.followed = shape?.lane;
      for (const other of this.svg.querySelectorAll("[data-lane]")) other.classList.toggle("gf-dimmed", this.followed !== undefined && +other.dataset.lane !== this.followed);
    }
    Object.assign(this.tip, { hidden: !tip, textContent: tip ?? "" });
    if (!tip) return;
    const { left, top, width } = this.tip.parentElement.getBoundingClientRect();
    const [across, down] = [event.clientX - left - this.tip.offsetWidth / 2, event.clientY - top];
    const above = down - this.tip.offsetHeight - 16;
    this.tip.style.translate = `${Math.max(0, Math.min(across, width - this.tip.offsetWidth))}px ${above < 0 ? down + 24 : above}px`;
  }
}
