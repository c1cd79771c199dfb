// What the address keeps after its #, and so through a reload: the table, and perhaps a token.

const read = () => new URLSearchParams(location.hash.slice(1));

export const fromAddress = (key) => read().get(key);

export function toAddress(key, value) {
  const kept = read();
  if (value) kept.set(key, value);
  else kept.delete(key);
  history.replaceState(null, "", location.pathname + location.search + (kept.size ? `#${kept}` : ""));
}
