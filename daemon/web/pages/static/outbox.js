// Sends answers to the daemon. Each is saved in the browser's storage first, and sent again until the daemon has it.

const PREFIX = "mc3d outbox ";
const RETRY_MS = 2000;
const TIMEOUT_MS = 15000;

/** The daemon's 4xx answer to a request. */
export class Refused extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Post to a route under /v1/review, and return the answer's JSON, if it has any. */
export async function post(route, body, options = {}) {
  const answer = await fetch(`/v1/review/${route}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...options,
  });
  if (answer.status >= 500) throw new Error("The daemon cannot answer.");
  if (!answer.ok) throw new Refused(answer.status, (await answer.json()).detail);
  return answer.status === 204 ? null : answer.json();
}

/** The answers and skips that the daemon has not confirmed yet, one for each ticket. */
export class Outbox {
  #sending = false;

  constructor(onSent, onError) {
    this.onSent = onSent;
    this.onError = onError;
  }

  /** The storage keys of the unsent requests. */
  get keys() {
    return Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  }

  /** Save a request, and start sending it. */
  add(route, body) {
    localStorage.setItem(PREFIX + body.ticket, JSON.stringify({ route, body }));
    this.flush();
  }

  /** Forget a ticket's unsent request. */
  drop(ticket) {
    localStorage.removeItem(PREFIX + ticket);
  }

  /** Send the saved requests one at a time, until none is left. */
  async flush() {
    if (this.#sending) return;
    this.#sending = true;
    for (let key = this.keys[0]; key; key = this.keys[0]) {
      try {
        const { route, body } = JSON.parse(localStorage.getItem(key));
        await post(route, body);
        localStorage.removeItem(key);
        this.onSent();
      } catch (error) {
        this.onError(error);
        // The daemon will never accept such a request, and it must not hold up the others.
        if ([400, 404, 422].includes(error.status)) localStorage.removeItem(key);
        else await new Promise((resume) => setTimeout(resume, RETRY_MS));
      }
    }
    this.#sending = false;
  }
}
