// Signing in, and the choice of view.

import { ask } from "./api.js";
import { attempt, find, onSubmit } from "./dom.js";
import { startFilter } from "./filter.js";
import { showQueue, startQueue, stopQueue } from "./queue.js";
import { showResults, startResults } from "./results.js";
import { showTrial, startTrial } from "./trial.js";

const VIEWS = {
  review: ({ reviewer }) => showQueue(reviewer),
  results: showResults,
  try: showTrial,
};
const unlock = find("#unlock");
let about = null;

/** The link that serve prints has a token in its fragment, which no server or proxy is sent. */
function takeLinkedToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  sessionStorage.token = token;
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

function showView() {
  const asked = location.hash.slice(1);
  const view = about && (Object.hasOwn(VIEWS, asked) ? asked : "review");
  for (const name of Object.keys(VIEWS)) {
    find(`#${name}-view`).hidden = name !== view;
    find(`nav a[href="#${name}"]`).ariaCurrent = name === view ? "page" : null;
  }
  find("#filter").hidden = !view || view === "try";
  find("#caller").hidden = !(about && sessionStorage.token);
  find("#caller span").textContent = about?.reviewer ?? "";
  stopQueue();
  VIEWS[view]?.(about);
}

async function signIn() {
  about = await ask("about");
  unlock.hidden = find("#start").hidden = true;
  showView();
}

async function start() {
  await attempt(find("#start"), signIn, { reveal: false });
  find("#start").hidden = Boolean(about) || !unlock.hidden;
}

document.addEventListener("locked", () => {
  if (sessionStorage.token) find(".problem", unlock).textContent = "That token is wrong.";
  sessionStorage.removeItem("token");
  about = null;
  unlock.hidden = false;
  showView();
});
onSubmit(unlock, ({ token }) =>
  attempt(unlock, async () => {
    sessionStorage.token = token.trim();
    await signIn().catch((error) => {
      const quoted = error.status === 401 && /["'‘’“”]/.test(token);
      throw quoted ? new Error(`${error.message} Paste it without quotation marks.`) : error;
    });
    unlock.reset();
  }),
);
find("#caller button").onclick = () => {
  sessionStorage.removeItem("token");
  location.replace(location.pathname);
};
find("#start button").onclick = start;
addEventListener("popstate", () => (takeLinkedToken() ? start() : showView()));
takeLinkedToken();
startFilter(showView);
startQueue();
startResults();
startTrial();
start();
