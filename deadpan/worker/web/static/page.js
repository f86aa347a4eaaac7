// Signing in, the choice of view, and the regular look for changes.

import { alerts, announceAlerts, forgetAlerts } from "./alerts.js";
import { ask } from "./api.js";
import { attempt, find, onSubmit, say } from "./dom.js";
import { startFilter } from "./filter.js";
import { flags } from "./flags.js";
import { look, reveal, showList, startList, stopList } from "./list.js";
import { showResults, startResults } from "./results.js";
import { saveAs } from "./saving.js";
import { showTrial, startTrial } from "./trial.js";

const SECONDS_BETWEEN_LOOKS = 5;
const VIEWS = {
  alerts: showAlerts,
  review: ({ reviewer }) => showList(flags, reviewer),
  results: showResults,
  try: showTrial,
};
const unlock = find("#unlock");
const inFragment = (name) => new URLSearchParams(location.hash.slice(1)).get(name);
let about = null;
let view = null;
/** The view for an address that names none. */
let home = "review";

async function showAlerts({ reviewer }) {
  const linked = inFragment("alert");
  await showList(alerts, reviewer);
  if (linked && view === "alerts") reveal(linked);
}

/** The link that serve prints has a token in its fragment, which no server or proxy is sent. */
function takeLinkedToken() {
  const [token, alert] = ["token", "alert"].map(inFragment);
  if (!token) return false;
  sessionStorage.token = token;
  history.replaceState(null, "", location.pathname + location.search + (alert ? `#${new URLSearchParams({ alert })}` : ""));
  return true;
}

function showView() {
  const asked = inFragment("alert") ? "alerts" : location.hash.slice(1);
  view = about && (Object.hasOwn(VIEWS, asked) ? asked : home);
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.split(" ").includes(view);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  find("#caller").hidden = !(about && sessionStorage.token);
  find("#caller span").textContent = about?.reviewer ?? "";
  stopList();
  VIEWS[view]?.(about);
}

async function signIn() {
  const caller = await ask("about");
  forgetAlerts();
  home = (await announceAlerts().catch(() => 0)) ? "alerts" : "review";
  saveAs((about = caller));
  unlock.hidden = find("#start").hidden = true;
  showView();
}

async function start() {
  await attempt(find("#start"), signIn, { reveal: false });
  find("#start").hidden = Boolean(about) || !unlock.hidden;
}

/** A failure here needs no words of its own: each view shows that of its own requests. */
async function lookAround() {
  if (!about || document.hidden) return;
  const showsOpenAlerts = view === "alerts" && !find("#state").value;
  await Promise.allSettled([look(), showsOpenAlerts || announceAlerts()]);
}

document.addEventListener("locked", ({ detail: why }) => {
  if (sessionStorage.token) say(find(".problem", unlock), why);
  sessionStorage.removeItem("token");
  saveAs((about = null));
  unlock.hidden = false;
  showView();
  unlock.elements.token.focus();
});
onSubmit(unlock, ({ token }) =>
  attempt(unlock, async () => {
    sessionStorage.token = token.match(/#token=([\w-]+)/)?.[1] ?? token.trim();
    await signIn().catch((error) => {
      const isQuoted = error.status === 401 && /["'‘’“”]/.test(token);
      throw isQuoted ? new Error("That token is wrong. Paste it without quotation marks.") : error;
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
document.addEventListener("visibilitychange", lookAround);
takeLinkedToken();
startFilter(showView, forgetAlerts);
startList();
startResults();
startTrial();
saveAs(null);
start();
const keepLooking = () => lookAround().finally(() => setTimeout(keepLooking, 1000 * SECONDS_BETWEEN_LOOKS));
keepLooking();
