// What outlives a reload: the part of the address after its #, and the browser's storage.

/** In an address a + is a plus, as in a token, and not the space that it means in a form. */
const read = () => new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));

export const fromAddress = (key) => read().get(key);

export function toAddress(key, value) {
  const kept = read();
  if (value) kept.set(key, value);
  else kept.delete(key);
  const hash = String(kept).replaceAll("+", "%20");
  history.replaceState(null, "", location.pathname + location.search + (hash && `#${hash}`));
}

/** Pages in different folders of one host share the storage, so a key names the folder. */
const stored = (key) => `rally ${new URL(".", location.href).pathname} ${key}`;
const unstored = new Map(); // where the storage is full or switched off, values last until the page is closed

export function remember(key, value) {
  try {
    localStorage.setItem(stored(key), JSON.stringify(value));
    unstored.delete(key);
  } catch {
    unstored.set(key, value);
  }
}

export function recall(key) {
  try {
    return unstored.has(key) ? unstored.get(key) : JSON.parse(localStorage.getItem(stored(key)));
  } catch {
    return null;
  }
}
