// What a picture needs from the page that it is on. These suit a saved file; the app sets its own.
export const surroundings = {
  emit: null, // sends an event to Python. Without it, nothing that needs Python is offered
  awaiting: () => false, // has a change of this setting been sent, and not yet been answered?
  isMain: () => true, // of a figure's element
  tools: () => [], // for a figure's foot
  plotly: () => library("plotly"), // the address of plotly.js
};

// A saved file carries its libraries compressed, and unpacks each when it is first needed.
export async function library(name) {
  const packed = Uint8Array.from(atob(document.getElementById(name).textContent), (letter) => letter.charCodeAt(0));
  const source = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).blob();
  return URL.createObjectURL(new Blob([source], { type: "text/javascript;charset=utf-8" }));
}
