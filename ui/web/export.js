// Saving a figure as it is on screen, in the current theme.
const STYLES = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "opacity",
  "font-family", "font-size", "font-weight", "text-anchor", "dominant-baseline", "image-rendering", "unicode-bidi"];

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

// A file has no stylesheet, so each shape takes its computed style with it.
function standalone(svg) {
  const copy = svg.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((shape, index) => {
    const style = getComputedStyle(shape);
    for (const name of STYLES) copies[index].style.setProperty(name, style.getPropertyValue(name));
  });
  const { width, height } = svg.viewBox.baseVal;
  copy.removeAttribute("style");
  copy.setAttribute("width", width);
  copy.setAttribute("height", height);
  return copy;
}

async function plotted(canvas) {
  const url = await Plotly.toImage(canvas, { format: "svg", width: canvas.clientWidth, height: canvas.clientHeight });
  return new DOMParser().parseFromString(decodeURIComponent(url.slice(url.indexOf(",") + 1)), "image/svg+xml").documentElement;
}

export async function exportImage({ spec, canvas }, format) {
  const svg = spec.kind === "drawing" ? standalone(canvas.firstChild) : await plotted(canvas);
  svg.style.background = getComputedStyle(document.querySelector(".stApp")).backgroundColor;
  const text = new XMLSerializer().serializeToString(svg);
  if (format === "svg") return save(new Blob([text], { type: "image/svg+xml" }), `${spec.key}.svg`);
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const surface = new OffscreenCanvas(image.width * 2, image.height * 2);
  surface.getContext("2d").drawImage(image, 0, 0, surface.width, surface.height);
  save(await surface.convertToBlob(), `${spec.key}.png`);
}
