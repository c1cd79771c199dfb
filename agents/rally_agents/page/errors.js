// The ways in which a call to the back end can fail. Any other error may pass, so the call is worth repeating.

import { button, complain } from "./dom.js";

/** The request is wrong, and would be refused again. */
export class Refused extends Error {}

/** The back end no longer has the game. */
export class Gone extends Error {}

/** The game has moved on, perhaps in another tab. */
export class Stale extends Error {}

/** The server wants its token. */
export class Locked extends Error {}

export const isFinal = (error) => error instanceof Refused || error instanceof Gone;

/** Show an error, and resolve when the person asks to try again. */
export async function waitToRetry(error) {
  await new Promise((retry) => complain(error, button(error instanceof Locked ? "Enter the token" : "Try again", retry)));
  complain(null);
}

/** Repeat a call until there is an answer, or a refusal that asking again would not change. */
export async function insist(call) {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (isFinal(error)) throw error;
      await waitToRetry(error);
    }
  }
}
