// Calls to the server. A failure is an Error with one sentence, and a `status` that is 0 if nothing answered.

export const events = new EventTarget();

async function send(method, path, { body, headers = {} } = {}) {
  if (body && !(body instanceof FormData)) {
    body = JSON.stringify(body);
    headers = { ...headers, "Content-Type": "application/json" };
  }
  const response = await fetch(`api/${path}`, { method, body, headers }).catch(() => null);
  if (response?.ok) return response;
  if (response?.status === 401) events.dispatchEvent(new Event("locked"));
  const problem = await response?.json().catch(() => null);
  const fallback = response ? `The server failed (${response.status}).` : "The server does not answer: is it running?";
  throw Object.assign(new Error(problem?.detail ?? fallback), { status: response?.status ?? 0 });
}

export async function call(method, path, body) {
  const response = await send(method, path, { body });
  return response.status === 204 ? null : response.json();
}

export function upload(path, field, files) {
  const body = new FormData();
  for (const file of files) body.append(field, file);
  return call("POST", path, body);
}

export async function download(path) {
  const response = await send("GET", path);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

export const signIn = (token) => send("POST", "session", { headers: { Authorization: `Bearer ${encodeURI(token)}` } });

export const pictureAddress = (id) => `api/pictures/${id}`;
