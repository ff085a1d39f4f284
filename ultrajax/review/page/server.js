// Requests to the server. Their paths count from the page's own, which holds the token.

export const CONFLICT = 409;
export const MOVED = 410;

export class Fault extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

export async function request(path, options) {
  let response;
  try {
    response = await fetch(path, options);
  } catch {
    throw new Fault("The server does not answer. Run ultrajax review again, and use its new address.");
  }
  if (!response.ok) {
    const { fault } = await response.json().catch(() => ({}));
    throw new Fault(fault ?? `The server could not do that (${response.status}).`, response.status);
  }
  return response;
}

export async function get(path) {
  return (await request(path)).json();
}

export async function post(path, body) {
  await request(path, { method: "POST", body: JSON.stringify(body) });
}
