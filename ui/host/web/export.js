// Saving files, and a figure as it is on screen, in the current theme.
import { emit } from "./events.js";
import { app } from "./streamlit.js";

const STYLES = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "opacity",
  "font-family", "font-size", "font-weight", "text-anchor", "dominant-baseline", "image-rendering", "unicode-bidi"];

function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

export async function download(address, name) {
  const answer = await fetch(address);
  if (!answer.ok) throw new Error(answer.statusText);
  save(await answer.blob(), name);
}

// The page's font goes into the file. In another, the labels would not fit their places.
async function embeddedFont(family) {
  const rules = [...document.styleSheets].filter(({ href }) => !href || href.startsWith(location.origin)).flatMap((sheet) => [...sheet.cssRules]);
  const bare = (name) => name.split(",")[0].replaceAll('"', "");
  const faces = rules.filter((rule) => rule instanceof CSSFontFaceRule && bare(rule.style.fontFamily) === bare(family) && rule.style.fontStyle !== "italic");
  const embedded = faces.map(async ({ cssText, parentStyleSheet }) => {
    const [written, address] = cssText.match(/url\("(.+?)"\)/);
    const file = await (await fetch(new URL(address, parentStyleSheet.href ?? location.href))).blob();
    const data = await new Promise((done) => Object.assign(new FileReader(), { onload: ({ target }) => done(target.result) }).readAsDataURL(file));
    return cssText.replace(written, `url("${data}")`);
  });
  const style = document.createElementNS("http://www.w3.org/2000/svg", "style");
  style.textContent = (await Promise.all(embedded)).join("");
  return style;
}

// Mixed colours are computed in a notation that drawing programs don't read.
const plainColours = (value) => value.replace(/color\(srgb ([^)/]+)\)/, (_, parts) => `rgb(${parts.split(" ").map((part) => Math.round(255 * part))})`);

// A file has no stylesheet, so each shape takes its computed style with it.
function standalone(svg) {
  const copy = svg.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((shape, index) => {
    const style = getComputedStyle(shape);
    for (const name of STYLES) copies[index].style.setProperty(name, plainColours(style.getPropertyValue(name)));
  });
  copy.removeAttribute("style");
  if (!svg.hasAttribute("viewBox")) return copy;
  const { width, height } = svg.viewBox.baseVal;
  copy.setAttribute("width", width);
  copy.setAttribute("height", height);
  return copy;
}

async function plotted(canvas) {
  const url = await Plotly.toImage(canvas, { format: "svg", width: canvas._fullLayout.width, height: canvas._fullLayout.height });
  const svg = new DOMParser().parseFromString(decodeURIComponent(url.slice(url.indexOf(",") + 1)), "image/svg+xml").documentElement;
  const labels = canvas.querySelector(".gf-labels");
  if (labels) svg.append(standalone(labels));
  return svg;
}

async function exportImage({ spec, canvas }, format) {
  const svg = spec.kind === "drawing" ? standalone(canvas.firstChild) : await plotted(canvas);
  svg.style.background = getComputedStyle(app()).backgroundColor;
  svg.prepend(await embeddedFont(getComputedStyle(canvas).fontFamily));
  const text = new XMLSerializer().serializeToString(svg);
  if (format === "svg") return save(new Blob([text], { type: "image/svg+xml" }), `${spec.key}.svg`);
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const surface = new OffscreenCanvas(image.width * 2, image.height * 2);
  surface.getContext("2d").drawImage(image, 0, 0, surface.width, surface.height);
  save(await surface.convertToBlob(), `${spec.key}.png`);
}

export function exportButtons(figure) {
  const row = Object.assign(document.createElement("span"), { className: "gf-export", textContent: "Save as" });
  for (const format of ["PNG", "SVG", "CSV"]) {
    const button = Object.assign(row.appendChild(document.createElement("button")), { textContent: format, ariaLabel: `Download as ${format}` });
    button.onclick = () => (format === "CSV" ? emit({ action: "csv", argument: figure().spec.key }) : exportImage(figure(), format.toLowerCase()));
  }
  return row;
}
