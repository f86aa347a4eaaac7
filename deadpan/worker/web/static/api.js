// Requests to the server, and their failures in a moderator's words.

const WRONG_TOKEN = "That token is wrong. If serve was restarted, it has printed a new link: open that, or paste it here.";

export class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** A header holds bytes, so any other character must go as its UTF-8. */
function asHeader(text) {
  return String.fromCharCode(...new TextEncoder().encode(text.replace(/[\0-\x1f]/g, "")));
}

/** A 401 also raises the event `locked` on the document. */
export async function ask(path, message, seconds = 120) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${asHeader(sessionStorage.token)}`;
  const posting = message && { method: "POST", body: JSON.stringify(message) };
  const signal = AbortSignal.timeout(1000 * seconds);
  const response = await fetch(`api/${path}`, { headers, signal, ...posting }).catch(() => {
    if (signal.aborted) throw new Refused("The server took too long.", 0);
    throw new Refused("Can't reach the server. Is deadpan serve still running?", 0);
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.status === 401) {
    document.dispatchEvent(new CustomEvent("locked", { detail: WRONG_TOKEN }));
    throw new Refused(WRONG_TOKEN, 401);
  }
  if (typeof answer?.error !== "string") {
    throw new Refused(`The server isn't answering (status ${response.status}).`, 0);
  }
  // "Can't use this request: it is too long - at `$.author`." becomes "Author: it is too long."
  const [, cause, field] = answer.error.match(/request: (.*) - at `\$\.(\w+)/) ?? [];
  const plain = cause ? `${field[0].toUpperCase()}${field.slice(1)}: ${cause}.` : answer.error;
  throw new Refused(plain, response.status);
}
