// All that these scripts know of Streamlit's own page.
export const app = () => document.querySelector(".stApp");
export const column = () => document.querySelector('[data-testid="stMainBlockContainer"]');
export const isConnected = () => app()?.dataset.testConnectionState === "CONNECTED";
export const isIdle = () => isConnected() && app().dataset.testScriptState === "notRunning";
export const ELEMENT = '[data-testid="stElementContainer"]';
export const inHero = (element) => element.closest(".st-key-hero") !== null;

// Outside a frame, Streamlit's messages to its host come back to it, and are slow to turn away.
const post = postMessage.bind(window);
if (parent === window) window.postMessage = (message, ...rest) => void (message?.stCommVersion || post(message, ...rest));

new MutationObserver(() => {
  // Streamlit's containers take no attributes.
  const panel = document.querySelector(".st-key-experiment:not([role])");
  if (panel) Object.assign(panel, { role: "tabpanel", ariaLabel: "The chosen experiment" });
}).observe(document.body, { childList: true, subtree: true });
