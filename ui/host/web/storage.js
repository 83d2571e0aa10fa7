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
export const inTab = store("sessionStorage");
