// Asks the console's server.

/** The server answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let edition = 0;

/** The console's open tabs pass the token on to a new one, so that it need not be stored. */
const tabs = new BroadcastChannel("token");
tabs.addEventListener("message", ({ data }) => {
  if (data === null && hasToken()) tabs.postMessage(sessionStorage.getItem("token"));
});

/** @param {string} token Kept for this tab only, and never in an address. */
export function useToken(token) {
  sessionStorage.setItem("token", token.replace(/[^!-~]/g, "?")); // A header holds only ASCII.
}

export function hasToken() {
  return sessionStorage.getItem("token") !== null;
}

/** @returns {Promise<string>} Never settles if no other tab has one. */
export function tokenOfOtherTab() {
  tabs.postMessage(null);
  return new Promise((resolve) => {
    tabs.addEventListener("message", ({ data }) => data !== null && resolve(data));
  });
}

/**
 * @template {keyof Replies} Route
 * @param {Route} route
 * @param {Record<string, string>} [parameters]
 * @param {string} [body]
 * @returns {Promise<Replies[Route]>}
 */
export async function ask(route, parameters = {}, body) {
  const query = new URLSearchParams({ ...parameters, edition: String(edition) });
  const response = await fetch(`api/${route}?${query}`, {
    method: body === undefined ? "GET" : "POST",
    headers: hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {},
    body,
    // Only the status is sure to be quick, so only its silence means that the server is gone.
    signal: route === "status" ? AbortSignal.timeout(5000) : null,
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(
    response.status,
    isJson ? (await response.json()).error : await response.text(),
  );
}

/** Later answers are at least as new as the status that this returns. */
export async function askStatus() {
  const status = await ask("status");
  edition = status.edition;
  return status;
}

/** @param {unknown} error */
export function describeError(error) {
  if (error instanceof Refusal) return error.message;
  return "The console's server did not answer. Is `berth` still running?";
}
