// The public API. A server with a token is opened as /#token=…, or asks for it.

let token = new URLSearchParams(location.hash.slice(1)).get("token");

export async function api(path, body, method = body === undefined ? "GET" : "POST") {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const response = await fetch(`v1/${path}`, { method, headers, body: text }).catch(() => {
    throw new Error("The server does not answer. Is rally serve still running?");
  });
  if (response.status === 401 && (token = prompt("This server needs its token:"))) return api(path, body, method);
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw Object.assign(new Error(answer.error ?? response.statusText), { status: response.status });
  return answer;
}
