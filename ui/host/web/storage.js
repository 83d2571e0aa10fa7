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
export const isEmbed = new URLSearchParams(location.search).get("only") === "1";
const inMemory = { get: (name) => spare.get(name), set: (name, value) => (spare.set(name, value), value) };
export const inTab = isEmbed ? inMemory : store("sessionStorage");

// Every tab shares the progress in the exercises, so each writes only the records that it changed.
let known = {};
function stored() {
  try {
    return { ...JSON.parse(inBrowser.get("progress")) };
  } catch {
    return {};
  }
}

export const progress = {
  handOver: () => JSON.stringify((known = stored())),
  follow(now) {
    const changed = Object.keys({ ...known, ...now }).filter((key) => known[key] !== now[key]);
    known = now;
    if (!changed.length) return;
    const all = Object.keys(now).length ? stored() : {}; // clearing is for every tab
    for (const key of changed) {
      delete all[key]; // so that the latest comes last
      if (key in now) all[key] = now[key];
    }
    inBrowser.set("progress", JSON.stringify(all));
  },
};
