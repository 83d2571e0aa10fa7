// The browser's own storage. Where it is blocked or full, things last until a reload.
const spare = new Map();

function store(which) {
  return {
    get(name) {
      try {
        return spare.get(name) ?? window[which][`glassformer-${name}`];
      } catch {
        return undefined;
      }
    },
    set(name, value) {
      try {
        window[which][`glassformer-${name}`] = value;
        spare.delete(name);
      } catch {
        spare.set(name, value);
      }
      return value;
    },
  };
}

export const inBrowser = store("localStorage");
// Embeds in one page would share the tab's storage, and so their view. Each keeps its own in memory.
const isEmbed = new URLSearchParams(location.search).get("only") === "1";
const inMemory = { get: (name) => spare.get(name), set: (name, value) => (spare.set(name, value), value) };
export const inTab = isEmbed ? inMemory : store("sessionStorage");
