// Answers that the server has not confirmed. They wait in one list, in order, until it does.

import { ask } from "./api.js";
import { count, find, say } from "./dom.js";

const SECONDS_TO_SAVE = 10;
const SECONDS_BETWEEN_TRIES = 2;
/** The server will never take such an answer, as when its comment has been erased. */
const FINAL_STATUSES = [400, 403, 404, 413];

/** Each has an `id`, a `choice`, its `reviewer`, and the `path` and `message` that save it. */
const unsaved = JSON.parse(sessionStorage.unsaved ?? "[]");
let caller = null;
let isSending = false;
let obstacle = "";

export const lastUnsaved = (id) => unsaved.findLast((entry) => entry.id === id && isCallers(entry));
const isCallers = (entry) => entry.reviewer === caller?.reviewer;

export function save(entry) {
  unsaved.push(entry);
  sendAll();
}

/** `about` is whoever has signed in, or null. Nobody's answers are sent under another's name. */
export function saveAs(about) {
  caller = about;
  sendAll();
}

/** One goes at a time and is repeated until confirmed, so that no later answer can overtake it. */
async function sendAll() {
  show();
  if (isSending) return;
  isSending = true;
  for (let entry; (entry = unsaved.find(isCallers)); show()) {
    try {
      finish(entry, await ask(entry.path, entry.message, SECONDS_TO_SAVE));
    } catch (error) {
      if (FINAL_STATUSES.includes(error.status)) {
        say(find("#refused span"), `An answer can't be saved. ${error.message}`);
        find("#refused").hidden = false;
        finish(entry, null);
      } else if (error.status !== 401) {
        obstacle = error.message;
        show();
        await new Promise((resolve) => setTimeout(resolve, 1000 * SECONDS_BETWEEN_TRIES));
      }
    }
  }
  isSending = false;
}

function finish(entry, response) {
  unsaved.splice(unsaved.indexOf(entry), 1);
  obstacle = "";
  document.dispatchEvent(new CustomEvent("saved", { detail: { id: entry.id, response } }));
}

function show() {
  sessionStorage.unsaved = JSON.stringify(unsaved);
  const waiting = `${count(unsaved.length, "answer")} not saved yet.`;
  const signIn = caller ? "Sign in with the token that gave them." : "Sign in to save them.";
  const why = unsaved.some(isCallers) ? obstacle && `${obstacle} We keep trying.` : signIn;
  find("#unsaved").hidden = !unsaved.length;
  say(find("#unsaved"), unsaved.length ? `${waiting} ${why}`.trim() : "");
}

addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());
find("#refused button").onclick = () => (find("#refused").hidden = true);
