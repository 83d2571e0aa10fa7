// The figures take whatever height the rest of a page leaves. Only where even small ones wouldn't
// fit does the text get smaller. Nothing here redraws: figures follow their own size.
export const PROJECTOR = { smallest: 150, comfortable: 240, texts: [1, 0.92, 0.85, 0.78, 0.7] };

// False if the page is still too high.
export function fit(page, { smallest, comfortable, texts }) {
  const fits = (figure, text) => {
    page.style.setProperty("--gf-fill", `${figure}px`);
    page.style.setProperty("--gf-text", text);
    return page.offsetHeight <= innerHeight;
  };
  const text = texts.find((size) => fits(comfortable, size)) ?? texts.at(-1);
  let [low, high] = [smallest, innerHeight];
  while (high - low > 4) {
    const middle = (low + high) >> 1;
    if (fits(middle, text)) low = middle;
    else high = middle;
  }
  return fits(low, text);
}

export function unfit(page) {
  for (const name of ["--gf-fill", "--gf-text"]) page.style.removeProperty(name);
}
