// The JavaScript package that a static export has in bot/.

import { RallyError, load } from "../../bot/index.js";
import { Refused } from "../errors.js";

/** It is set by the time that any call from `whenLoaded` runs. */
export let rally = null;
let loading = null;

/** The call waits for the package, and the package's errors become refusals. */
export const whenLoaded = (call) => async (...given) => {
  try {
    rally = await (loading ??= load());
  } catch {
    loading = null;
    throw new Error("The rules and the bots did not load.");
  }
  try {
    return call(...given);
  } catch (error) {
    throw error instanceof RallyError ? new Refused(error.message) : error;
  }
};
