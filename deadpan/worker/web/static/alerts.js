// Alerts, as a source for list.js, and the announcement of new ones in every other view.

import { ask } from "./api.js";
import { showConversation } from "./conversation.js";
import { count, dateAndTime, find, fromTemplate, say } from "./dom.js";
import { chosenAsList, menuValue, suggest } from "./filter.js";

const MOST_OPEN_IDS = 200;
const OUTCOMES = { needed: "needed a moderator", not_needed: "didn't need a moderator" };
/** The open alerts that the reader has been shown, or that were open when they came. */
let known = null;

/** How many of the open alerts are new. Old ones enter the end of a full list as others close. */
function countNew(ids) {
  const lastKnown = ids.length < MOST_OPEN_IDS ? -1 : ids.findLastIndex((id) => known.has(id));
  return ids.slice(0, lastKnown < 0 ? ids.length : lastKnown).filter((id) => !known.has(id)).length;
}

async function askForChanges(stamps) {
  const changes = await ask("alerts/changes", { subreddits: chosenAsList(), stamps });
  known ??= new Set(changes.open_ids);
  say(find("#open-alerts"), changes.open ? ` (${changes.open.toLocaleString()})` : "");
  return changes;
}

/** For when the caller or the chosen subreddits change. */
export function forgetAlerts() {
  known = null;
  find("#new-alerts").hidden = true;
}

/** Gives how many are open. */
export async function announceAlerts() {
  const changes = await askForChanges({});
  const newer = countNew(changes.open_ids);
  find("#new-alerts").hidden = !newer;
  say(find("#new-alerts a"), newer ? count(newer, "new alert") : "");
  return changes.open;
}

export const alerts = {
  place: find("#alert-cards"),
  keys: { 1: "needed", 2: "not_needed" },
  whenGone: "That alert is no longer stored, or is not in your subreddits.",
  whenEmpty: ({ state }) =>
    state === "open" ? "No open alerts. One is raised when a conversation gets personal." : "No closed alerts.",
  more: () => "Older alerts",
  query: () => ({ subreddits: chosenAsList(), state: menuValue("state") || "open" }),
  newFirst: () => ({}),
  idOf: (item) => item.alert.id,
  request: (item, outcome) => ({ path: "alerts/close", message: { alert_id: item.alert.id, outcome } }),
  saved: (item, alert) => ({ ...item, alert }),

  async load({ query, after }) {
    // Counted first, so that an alert which is raised meanwhile is announced and not missed.
    const changes = await askForChanges({});
    const page = await ask(`alerts?${new URLSearchParams({ ...query, after })}`);
    if (!after && query.state === "open") {
      known = new Set([...changes.open_ids, ...page.items.map(alerts.idOf)]);
      find("#new-alerts").hidden = true;
    }
    if (!after) suggest((await ask("queue/changes", { newest: 0 })).counts);
    return { ...page, counts: countsInWords(changes) };
  },

  async look({ query, cards }, ids) {
    const changes = await askForChanges(Object.fromEntries(ids.map((id) => [id, cards.get(id)?.item.stamp ?? -1])));
    const stored = ids.filter((id) => !changes.gone.includes(id));
    const items = new Map(stored.map((id) => [id, cards.get(id)?.item]));
    for (const item of changes.changed) items.set(item.alert.id, item);
    for (const id of stored) known.add(id);
    return { items, counts: countsInWords(changes), newer: query.state === "open" && countNew(changes.open_ids) };
  },

  draw(item, old) {
    const card = old ?? fromTemplate("alert");
    if (old?.item.stamp !== item.stamp) showConversation(card, item);
    return card;
  },

  answers({ alert: { outcome, closed_by: name, closed_at: at } }, reviewer) {
    const who = name && name === reviewer ? " by you" : name ? ` by ${name}` : "";
    const words = outcome ? [`Closed${who}, ${dateAndTime(at)}: it ${OUTCOMES[outcome]}.`] : [];
    return { choice: outcome, isAnswered: Boolean(outcome), words };
  },
};

const countsInWords = ({ open, closed }) => `${count(open, "open alert")}, ${closed.toLocaleString()} closed`;
