// The flags to review: loading them, moving among them, and following what changes.

import { Answers } from "./answers.js";
import { ask } from "./api.js";
import { showContext, showOpinion, verdictCard } from "./card.js";
import { attempt, count, find } from "./dom.js";
import { chosen, keep, setting, suggest } from "./filter.js";
import { clearPileOns, fetchPileOns } from "./pile-ons.js";

const SECONDS_BETWEEN_LOOKS = 5;
const IDS_A_LOOK = 400;
const ANSWER_KEYS = { 1: "sarcastic", 2: "sincere", 3: "unsure" };
const MENUS = ["listing", "order", "graded"];
const WHEN_EMPTY = {
  flags: "No flags here yet. They come from deadpan replay, watch or work, on the same database.",
  disagreements: "Reviewers disagree on nothing here.",
  spot_checks: "You have answered no spot check here.",
};
const list = find("#flags");
const older = find("#older");

/** All that belongs to one choice of subreddits and order. An answer for an earlier one is dropped. */
let listing = null;
let current = null;
/** For each answer given, its comment's id and the answer before it. It outlasts a listing. */
const undoable = [];

/** Flags that arrived after `newerThan` come first, whatever their date or score. */
export function showQueue(reviewer, newerThan) {
  const query = { subreddits: chosen().join(","), listing: "flags", order: "time" };
  for (const name of MENUS) {
    const menu = find(`#${name}`);
    menu.value = setting(name);
    menu.value ||= "";
    if (menu.value) query[name] = menu.value;
  }
  query.spot_check = find("#spot-check").checked = Boolean(setting("spot-check"));
  if (newerThan !== undefined) query.newer_than = newerThan;
  listing = { reviewer, query, after: "", newest: null, shown: new Map(), loading: false };
  current = null;
  list.replaceChildren();
  clearPileOns();
  find("#counts").textContent = "";
  find("#empty").textContent = WHEN_EMPTY[query.listing];
  find("#newer").hidden = find("#empty").hidden = older.hidden = true;
  return loadMore();
}

export function stopQueue() {
  listing = null;
  list.replaceChildren();
  clearPileOns();
}

/** Gives the first card that was added, if any. */
async function loadMore() {
  const own = listing;
  if (own.loading) return null;
  own.loading = true;
  find("#loading").textContent = "Loading…";
  let first = null;
  await attempt(find("#end"), async () => {
    const query = new URLSearchParams({ ...own.query, after: own.after });
    const asked = [ask(`queue?${query}`), fetchPileOns(own.query.subreddits)];
    const [page, showPileOns] = await Promise.all(asked).catch((error) => {
      if (own !== listing) return [];
      older.hidden = false;
      older.textContent = "Try again";
      throw error;
    });
    if (own !== listing) return;
    const cards = page.items.filter((item) => !own.shown.has(item.verdict.comment_id)).map(queueCard);
    if (!own.after) showPileOns();
    list.append(...cards);
    first = cards[0];
    own.after = page.after;
    own.newest ??= Math.max(0, ...page.counts.map((counted) => counted.newest));
    older.hidden = !page.after;
    older.textContent = own.query.order === "time" ? "Older flags" : "More flags";
    find("#empty").hidden = list.hasChildNodes();
    showCounts(page.counts);
  });
  own.loading = false;
  if (own === listing) find("#loading").textContent = "";
  return first;
}

function queueCard(item) {
  const { comment_id: id, permalink } = item.verdict;
  const card = verdictCard(item.verdict, item.body);
  showContext(card, item);
  showOpinion(card, item.opinion);
  Object.assign(card.dataset, { id, stamp: item.stamp });
  if (/^https?:/.test(permalink)) find("a", card).href = permalink;
  else find("a", card).remove();
  listing.shown.set(id, new Answers(card, id, listing.reviewer, item.reviews));
  for (const button of card.querySelectorAll("[data-answer]")) {
    button.onclick = () => answer(card, button.dataset.answer);
  }
  card.addEventListener("focusin", () => (current = card));
  return card;
}

function answer(card, given) {
  const answers = listing.shown.get(card.dataset.id);
  undoable.push([card.dataset.id, answers.own]);
  find("#undo").disabled = false;
  answers.give(given).then(look);
}

async function undo() {
  const [own, last] = [listing, undoable.pop()];
  find("#undo").disabled = !undoable.length;
  if (!last) return;
  const [id, earlier] = last;
  if (!own.shown.has(id)) await attempt(find("#status"), () => bringBack(id));
  if (own !== listing || !own.shown.has(id)) return;
  goTo(own.shown.get(id).card);
  own.shown.get(id).give(earlier).then(look);
}

/** Puts a comment of an earlier listing at the top of this one, unless it has been erased. */
async function bringBack(id) {
  const own = listing;
  const { changed } = await ask("queue/changes", { newest: 0, comment_ids: [id], stamps: { [id]: -1 } });
  if (own === listing && !own.shown.has(id)) list.prepend(...changed.map(queueCard));
}

function goTo(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

async function moveDown() {
  const next = current ? current.nextElementSibling : list.firstElementChild;
  goTo(next ?? (listing.after ? await loadMore() : null));
}

function showCounts(counts) {
  const names = chosen();
  const shown = counts.filter(({ subreddit }) => !names.length || names.includes(subreddit));
  const total = (name) => shown.reduce((sum, counted) => sum + counted[name], 0);
  const [left, flags] = [total("unreviewed"), count(total("flags"), "flag")];
  const isDone = !left && shown.length > 0;
  const said = isDone ? `All done: ${flags} reviewed` : `${left.toLocaleString()} to review, of ${flags}`;
  if (find("#counts").textContent !== said) find("#counts").textContent = said;
  suggest(counts);
}

/** Asks what has changed. A new flag is only announced, since adding it would move the others. */
async function look() {
  const own = listing;
  if (own?.newest == null || document.hidden) return;
  const ids = [...own.shown.keys()];
  const askAbout = async (some) => {
    const askedAt = performance.now();
    const stamps = Object.fromEntries(some.map((id) => [id, Number(own.shown.get(id)?.card.dataset.stamp ?? 0)]));
    const message = { subreddits: own.query.subreddits, newest: own.newest, comment_ids: some, stamps };
    const { newer, reviews, counts, changed } = await ask("queue/changes", message);
    if (own !== listing) return;
    const stored = new Map(Object.entries(reviews));
    holdingStill(stored, some, () => {
      for (const id of some) {
        if (stored.has(id)) own.shown.get(id)?.update(stored.get(id), askedAt);
        else remove(id);
      }
      changed.forEach(redraw);
    });
    find("#newer").hidden = !newer || own.query.listing !== "flags";
    if (newer) find("#newer").textContent = `Show ${newer.toLocaleString()} new`;
    showCounts(counts);
  };
  const askAboutAll = async () => {
    do await askAbout(ids.splice(0, IDS_A_LOOK));
    while (ids.length);
    const showPileOns = await fetchPileOns(own.query.subreddits);
    if (own === listing) holdingStill(new Map(), [], showPileOns);
  };
  await attempt(find("#status"), askAboutAll, { reveal: false });
}

/** Keeps the first card in view where it is, whatever `change` does above it. */
function holdingStill(stored, asked, change) {
  const stays = (card) => stored.has(card.dataset.id) || !asked.includes(card.dataset.id);
  const inView = (card) => card.getBoundingClientRect().bottom > 0 && card.getBoundingClientRect().top < innerHeight;
  const anchor = [current, ...list.children].find((card) => card?.isConnected && stays(card) && inView(card));
  const top = anchor?.getBoundingClientRect().top;
  change();
  if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

/** For a comment that was edited, or whose parent was edited or erased. */
function redraw(item) {
  const old = listing.shown.get(item.verdict.comment_id)?.card;
  if (!old) return;
  const [card, hadFocus] = [queueCard(item), old.contains(document.activeElement)];
  old.replaceWith(card);
  if (old === current) current = card;
  if (hadFocus) card.focus({ preventScroll: true });
}

/** A key that was meant for an erased flag must not answer the one that takes its place. */
function remove(id) {
  const card = listing.shown.get(id)?.card;
  if (card === current) current = card.previousElementSibling;
  card?.remove();
  listing.shown.delete(id);
}

function onKey(event) {
  const typing = event.target.closest("input:not([type=checkbox]), textarea");
  if (!listing || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in ANSWER_KEYS || "jku".includes(event.key)) event.preventDefault(); // Or a menu takes it.
  const focused = event.target.closest("#flags article");
  const isLeaving = listing.loading && !focused?.nextElementSibling; // The key is for the next page.
  if (event.key === "j") moveDown();
  else if (event.key === "k") goTo(current?.previousElementSibling ?? current);
  else if (event.key === "u" && !event.repeat) undo();
  else if (event.key in ANSWER_KEYS && focused && !isLeaving && !event.repeat) {
    answer(focused, ANSWER_KEYS[event.key]);
    moveDown();
  }
}

export function startQueue() {
  const again = (newerThan) => showQueue(listing.reviewer, newerThan);
  for (const name of MENUS) {
    find(`#${name}`).onchange = ({ target }) => {
      keep(name, target.value);
      again();
    };
  }
  find("#spot-check").onchange = ({ target }) => {
    keep("spot-check", target.checked ? "on" : "");
    again();
  };
  find("#newer").onclick = async () => goTo(await again(listing.newest));
  find("#undo").onclick = undo;
  older.onclick = async () => goTo(await loadMore());
  document.addEventListener("locked", () => (undoable.length = 0));
  document.addEventListener("keydown", onKey);
  document.addEventListener("visibilitychange", look);
  const keepLooking = () => look().finally(() => setTimeout(keepLooking, 1000 * SECONDS_BETWEEN_LOOKS));
  keepLooking();
}
