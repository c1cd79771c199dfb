// The ways in which a call to the back end can fail. Any other error may pass, so the call is worth repeating.

import { button, byId, fillWith, html } from "./dom.js";

/** The request is wrong, and would be refused again. */
export class Refused extends Error {}

/** The back end no longer has the game. */
export class Gone extends Error {}

/** The game has moved on, perhaps in another tab. */
export class Stale extends Error {}

/** The server wants its token. */
export class Locked extends Error {}

export const isFinal = (error) => error instanceof Refused || error instanceof Gone;

let complaint = null;
const waiting = new Map(); // the error of each call that waits to be repeated, by the function that wakes it

/** Say what went wrong, or with null take it back. A call that waits to be repeated keeps its button. */
export function complain(message) {
  complaint = message;
  showErrors();
}

function showErrors() {
  const error = [...waiting.values()].at(-1);
  const retry = error && button(error instanceof Locked ? "Enter the token" : "Try again", retryAll);
  fillWith("error", complaint && html("p", {}, complaint), error && html("p", {}, error.message, retry));
  byId("error").hidden = !(complaint || error);
  byId("error").scrollIntoView({ block: "nearest" });
}

export function retryAll() {
  [...waiting.keys()].forEach((wake) => wake());
}

/** Show an error, and resolve when it is time to try again. If `signal` aborts first, the error goes and this rejects. */
export async function waitToRetry(error, signal) {
  const listening = new AbortController();
  signal.throwIfAborted();
  let wake;
  await new Promise((resolve) => {
    waiting.set((wake = resolve), error);
    signal.addEventListener("abort", wake, { signal: listening.signal });
    showErrors();
  });
  listening.abort();
  waiting.delete(wake);
  showErrors();
  signal.throwIfAborted();
}

/**
 * Repeat a call until there is an answer, or a refusal that asking again would not change. Once `signal` aborts,
 * neither is wanted, and this rejects with an AbortError, which is never shown.
 */
export async function insist(call, signal) {
  for (;;) {
    try {
      const answer = await call();
      signal.throwIfAborted();
      retryAll(); // the back end answers again
      return answer;
    } catch (error) {
      signal.throwIfAborted();
      if (isFinal(error) || error instanceof Stale) throw error;
      await waitToRetry(error, signal);
    }
  }
}

/** Work of which only the latest piece is wanted. */
export class Errand {
  #controller = null;

  /** Cancels the piece before, and gives the signal of the new one. */
  begin() {
    this.cancel();
    return (this.#controller = new AbortController()).signal;
  }

  cancel() {
    this.#controller?.abort();
  }
}
