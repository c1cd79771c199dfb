// The public API. A server with a token is opened as /#token=…, or asks for it.

import { fromAddress } from "./address.js";
import { button, complain } from "./dom.js";

const PATIENCE = 60_000;
let token = fromAddress("token");

/** An error has the answer's `status`, or none if no whole answer came. */
export async function api(path, body, method = body === undefined ? "GET" : "POST") {
  const sent = token;
  const headers = { "Content-Type": "application/json", ...(/^[ -~]+$/.test(sent ?? "") && { Authorization: `Bearer ${sent}` }) };
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const lost = () => Promise.reject(new Error("The server does not answer. Is rally serve still running?"));
  const response = await fetch(`v1/${path}`, { method, headers, body: text, signal: AbortSignal.timeout(PATIENCE) }).catch(lost);
  if (response.ok) return response.json().catch(lost);
  const { status } = response;
  if (status === 401 && (token !== sent || (token = prompt("This server needs its token:")?.trim()))) return api(path, body, method);
  const { error = response.statusText } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(status === 401 ? "This server needs its token." : error), { status });
}

/** Show an error, and resolve when the person asks to try again. */
export async function waitToRetry(error) {
  await new Promise((retry) => complain(error, button(error.status === 401 ? "Enter the token" : "Try again", retry)));
  complain(null);
}

/** Ask until there is an answer, or a refusal that asking again would not change. */
export async function insist(path, body) {
  for (;;) {
    try {
      return await api(path, body);
    } catch (error) {
      if ([404, 413, 422].includes(error.status)) throw error;
      await waitToRetry(error);
    }
  }
}
