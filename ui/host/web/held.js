// Large figures that have come lately. Python is told their names, and sends a name alone in place
// of a figure that is here. Unlike Streamlit's own cache, a miss costs only another run.
const TOLD = 12;
const KEPT = 2 * TOLD; // more arrive while the list is on its way

export const held = new Map();
export const heldNames = () => [...held.keys()].slice(-TOLD);

// A message is JSON, a name and a line of JSON, or a name alone. Undefined if that is gone.
export function jsonIn(message) {
  if (message.startsWith("{")) return message;
  const [name, json = held.get(name)] = message.split("\n");
  held.delete(name);
  if (json) held.set(name, json);
  if (held.size > KEPT) held.delete(held.keys().next().value);
  return json;
}
