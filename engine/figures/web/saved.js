// Starts the player in a saved file or a notebook's frame.
import { Player } from "./player.js";

const STEPS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };
const { chapters, reel } = JSON.parse(document.getElementById("film").textContent);
const player = new Player(document.querySelector("main"));
player.outline("Story", chapters, false);
player.load({ reel }, 1);

addEventListener("keydown", (event) => {
  if (!(event.key in STEPS) || player.count === 1 || event.target.matches("input") || event.altKey) return;
  event.preventDefault();
  player.step(STEPS[event.key]);
});

if (frameElement) {
  document.body.classList.add("gf-framed");
  new ResizeObserver(() => (frameElement.style.height = `${document.documentElement.offsetHeight}px`)).observe(document.body);
}
