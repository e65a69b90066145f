// The page changes things through the same REST API as any other client.

/** For every request of this page, whichever workspace another tab is in. */
export const headers = { "X-Workspace": document.body.dataset.workspace };

export function newKey() {
  // crypto.randomUUID does not exist on plain HTTP.
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export async function call(method, path, body, key) {
  const sent = { ...headers, "X-CSRFToken": document.body.dataset.csrf, ...(key && { "Idempotency-Key": key }) };
  if (body && !(body instanceof FormData)) {
    sent["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response, answer;
  try {
    response = await fetch(`/api/v1/${path}`, { method, headers: sent, body });
    answer = response.status === 204 ? {} : await response.json();
  } catch {
    throw new Error(document.body.dataset.offline);
  }
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

/** A form's fields as a request body. `a.b` becomes a nested field, and an empty one is left out. */
export function bodyOf(entries) {
  const body = {};
  for (const [name, value] of entries) {
    const [outer, inner] = name.split(".");
    if (inner) body[outer] = { ...body[outer], [inner]: value || null };
    else if (value) body[outer] = value;
  }
  return body;
}
