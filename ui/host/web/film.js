// A player in the app: its beat is a setting, and a long reel is fetched apart from the page.
import { askAgain, awaiting, awaitingAction, drafts, emit } from "./events.js";
import { exportButtons } from "./export.js";
import { fitSoon } from "./fit.js";
import { isIdle } from "./streamlit.js";

const SCENE_CHANGES = ["talk", "next", "previous", "clicker"];
const RETRY_MS = 1500;
const films = new WeakMap();
let [players, askedAtWidth] = [null, 0];

function build(host, Player) {
  const player = new Player(host);
  const film = { player, spec: {} };
  // The server is told once the picture is at rest, so that its answer can't make a movement stutter.
  film.tell = () => {
    if (!drafts.delete(film.tell) || !host.isConnected) return;
    if (SCENE_CHANGES.some(awaitingAction)) return;
    emit({ set: { [film.spec.setting]: film.spec.values[player.beat] }, typed: true });
  };
  player.onMove = () => {
    drafts.add(film.tell);
    if (!player.isMoving || !player.hasReel) film.tell();
  };
  player.onRest = film.tell;
  player.find(".gf-extras").append(exportButtons(() => ({ spec: { kind: "drawing", key: film.spec.key }, canvas: player.svg.parentElement })));
  films.set(host, film);
  return film;
}

// The story is drawn for this window only, so turning a phone needs another.
function askForThisScreen() {
  const lacks = [...document.querySelectorAll("[data-film]")].some((host) => films.get(host)?.player.posterLacksScreen);
  if (!lacks) askedAtWidth = 0;
  else if (askedAtWidth !== innerWidth && !awaitingAction("redraw")) (askedAtWidth = innerWidth), askAgain();
}

// What the rest of the first screen leaves for the picture.
function measure() {
  askForThisScreen();
  for (const root of document.querySelectorAll(".gf-film:not(.gf-framed *)")) {
    const [screen, bar, page] = [root.firstChild, root.querySelector(".gf-bar"), document.querySelector(".gf-frame")].map((it) => it.getBoundingClientRect());
    const above = screen.top - page.top < 420 ? screen.top - page.top : 60;
    root.style.setProperty("--gf-around", `${above + bar.bottom - screen.bottom + 18}px`);
  }
}

export async function drawFilm(host, spec, root) {
  const { Player } = await (players ??= import(`${root.figures}player.js`));
  const film = films.get(host) ?? build(host, Player);
  const { player, spec: before } = film;
  film.spec = spec;
  host.dataset.film = spec.key;
  player.root.classList.toggle("gf-leads", Boolean(spec.leads));
  if (String(spec.chapters) !== String(before.chapters)) player.outline(spec.name, spec.chapters, "poster" in spec);
  const changed = (name) => spec[name] !== before[name];
  const parsed = (name) => (changed(name) ? JSON.parse(spec[name] ?? "null") : undefined);
  const arrived = { poster: parsed("poster"), reel: parsed("reel") };
  if (changed("address")) {
    delete host.dataset.painted;
    if (!before.key && spec.address) {
      player.load(arrived, spec.beat); // on a slow link, the poster doesn't wait for the rest
      delete arrived.poster;
      measure();
    }
    const answer = spec.address && (await fetch(root.app + spec.address).catch(() => null));
    const reel = answer?.ok ? await answer.json().catch(() => null) : null;
    if (film.spec.address === spec.address) {
      arrived.reel = reel;
      if (spec.address && !reel) (film.spec.address = null), setTimeout(askAgain, RETRY_MS);
    }
  }
  if (film.spec.poster !== spec.poster) delete arrived.poster;
  const isOurs = drafts.has(film.tell) || awaiting(spec.setting);
  const { beat, stretch, plays } = film.spec;
  const isNewScene = String(stretch) !== String(film.stretch);
  if (isNewScene) [film.stretch, player.last] = [stretch, stretch?.[1] ?? Infinity];
  if (isNewScene || (!isOurs && beat !== player.beat)) player.isPlaying = false;
  player.load(arrived, isOurs && !isNewScene ? player.beat : beat);
  if (isNewScene && plays) player.playThisBeat();
  measure();
  fitSoon();
  host.dataset.painted = performance.now();
}
addEventListener("resize", measure);
// Nothing plays on behind a dialog, where Share's link would keep changing.
addEventListener("focusin", ({ target }) => {
  if (target.closest("dialog")) for (const host of document.querySelectorAll("[data-film]")) films.get(host).player.pause();
});

// An arrow or a clicker's key. In a talk a film takes it only within the scene's stretch of beats.
export function stepFilm(by, inTalk, isPaging) {
  const host = [...document.querySelectorAll("[data-film]")].find((it) => {
    const { top, bottom } = it.getBoundingClientRect();
    return top < innerHeight - 150 && bottom > 150;
  });
  if (!host) return false;
  const { player, stretch } = films.get(host);
  const wanted = player.beat + by;
  const isCurrent = isIdle() && host.dataset.painted && !SCENE_CHANGES.some(awaitingAction);
  if (inTalk ? !(isCurrent && wanted >= stretch?.[0] && wanted <= stretch?.[1]) : isPaging && !player.beat && !document.body.matches(".gf-presenting")) return false;
  player.step(by);
  return true;
}
