// Shows the one picture of a saved file or a notebook's frame.
import { drawFigure } from "./figure.js";
import { Player } from "./player.js";

const STEPS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };
const content = JSON.parse(document.getElementById("content").textContent);
const main = document.querySelector("main");

function play({ chapters, reel }) {
  const player = new Player(main);
  player.outline("Story", chapters, false);
  player.load({ reel }, 1);
  addEventListener("keydown", (event) => {
    if (!(event.key in STEPS) || player.count === 1 || event.target.matches("input") || event.altKey) return;
    event.preventDefault();
    player.step(STEPS[event.key]);
  });
}

if (content.reel) play(content);
else drawFigure(main.appendChild(document.createElement("div")), content);

if (frameElement) {
  document.body.classList.add("gf-framed");
  new ResizeObserver(() => (frameElement.style.height = `${document.documentElement.offsetHeight}px`)).observe(document.body);
}
