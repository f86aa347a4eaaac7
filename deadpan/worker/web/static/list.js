// A list of cards to answer: loading it, moving in it by keys, and following what changes.
// A `source`, from flags.js or alerts.js, says how its items are fetched, drawn and answered.

import { attempt, find, say } from "./dom.js";
import { lastUnsaved, save } from "./saving.js";
import { goTo, holdingStill, isInView } from "./viewport.js";

const IDS_A_LOOK = 400;
const older = find("#older");
const end = find("#end");

/** All that belongs to one source and one choice of menus. News for an earlier one is dropped. */
let listing = null;
let current = null;
/** For each answer given: its source, its item's id and the answer before it. */
const undoable = [];

/** `extra` is added to the source's query. Gives the first card. */
export function showList(source, reviewer, extra = {}) {
  stopList();
  const query = { ...source.query(), ...extra };
  listing = { source, reviewer, query, after: "", cards: new Map(), isLoading: false, isLoaded: false };
  say(find("#counts"), "");
  say(find("#empty"), source.whenEmpty(query));
  find("#newer").hidden = find("#empty").hidden = older.hidden = true;
  find("#undo").disabled = !undoable.some((given) => given.source === source);
  return loadMore();
}

export function stopList() {
  listing?.source.place.replaceChildren();
  listing = current = null;
}

/** Gives the first card that was added, if any. */
async function loadMore() {
  const ours = listing;
  if (ours.isLoading) return null;
  ours.isLoading = true;
  say(find("#loading"), "Loading…");
  let cards = [];
  await attempt(end, async () => {
    const page = await ours.source.load(ours).catch((error) => {
      if (ours !== listing) return null;
      older.hidden = false;
      older.textContent = "Try again";
      throw error;
    });
    if (ours !== listing) return;
    cards = page.items.filter((item) => !ours.cards.has(ours.source.idOf(item))).map(draw);
    ours.source.place.append(...cards);
    Object.assign(ours, { after: page.after, isLoaded: true });
    older.hidden = !page.after;
    older.textContent = ours.source.more(ours.query);
    find("#empty").hidden = ours.cards.size > 0;
    say(find("#counts"), page.counts);
  });
  ours.isLoading = false;
  if (ours === listing) say(find("#loading"), "");
  return cards[0];
}

/** The item's card: the one that is shown, brought up to date, or else a new one. */
function draw(item) {
  const id = listing.source.idOf(item);
  const old = listing.cards.get(id);
  const card = listing.source.draw(item, old);
  Object.assign(card, { item, savedAt: old?.savedAt ?? 0 }).dataset.id = id;
  listing.cards.set(id, card);
  showAnswers(card);
  if (old && old !== card) {
    const hadFocus = old.contains(document.activeElement);
    old.replaceWith(card);
    if (old === current) current = card;
    if (hadFocus) card.focus({ preventScroll: true });
  }
  return card;
}

/** The reviewer's choice, saved or not; whether anyone has answered; and all answers in words. */
function answersOn(card) {
  const stored = listing.source.answers(card.item, listing.reviewer);
  const unsaved = lastUnsaved(card.dataset.id);
  return unsaved ? { choice: unsaved.choice, isAnswered: true, words: ["Saving…"] } : stored;
}

function showAnswers(card) {
  const { choice, words } = answersOn(card);
  for (const button of card.querySelectorAll("[data-answer]")) {
    if (button.dataset.answer) button.ariaPressed = button.dataset.answer === choice;
    else button.hidden = !choice;
  }
  const place = find(".answers", card);
  const text = words.map((part) => part.textContent ?? part).join("");
  if (place.textContent !== text) place.replaceChildren(...words);
}

function give(card, choice) {
  const { source, reviewer, query } = listing;
  save({ id: card.dataset.id, choice, reviewer, ...source.request(card.item, choice, query) });
  showAnswers(card);
}

function answer(card, choice) {
  undoable.push({ source: listing.source, id: card.dataset.id, earlier: answersOn(card).choice });
  find("#undo").disabled = false;
  give(card, choice);
}

async function undo() {
  const isOurs = (given) => given.source === listing.source;
  if (!undoable.some(isOurs)) return;
  const [{ id, earlier }] = undoable.splice(undoable.findLastIndex(isOurs), 1);
  find("#undo").disabled = !undoable.some(isOurs);
  const card = await reveal(id);
  if (card) give(card, earlier);
}

/** Goes to this item's card. One that is not listed is put at the top, if it is still stored. */
export async function reveal(id) {
  const ours = listing;
  if (!ours.cards.has(id)) {
    await attempt(end, async () => {
      const item = (await ours.source.look(ours, [id])).items.get(id);
      if (ours !== listing || ours.cards.has(id)) return;
      if (!item) throw new Error(ours.source.whenGone);
      ours.source.place.prepend(draw(item));
      find("#empty").hidden = true;
    });
  }
  const card = ours === listing ? ours.cards.get(id) : null;
  goTo(card);
  return card;
}

/** Asks what has changed. A new item is only announced, since adding it would move the others. */
export async function look() {
  const ours = listing;
  if (!ours?.isLoaded) return;
  const ids = [...ours.cards.keys()];
  const askAbout = async (some) => {
    const askedAt = performance.now();
    const { items, counts, newer } = await ours.source.look(ours, some);
    if (ours !== listing) return;
    holdingStill(ours.source.place, () => {
      for (const id of some.filter((id) => ours.cards.get(id)?.savedAt < askedAt)) {
        if (items.has(id)) draw(items.get(id));
        else remove(id);
      }
    });
    find("#newer").hidden = !newer;
    if (newer) say(find("#newer"), `Show ${newer.toLocaleString()} new`);
    say(find("#counts"), counts);
  };
  const askAboutAll = async () => {
    do await askAbout(ids.splice(0, IDS_A_LOOK));
    while (ids.length);
  };
  await attempt(find("#status"), askAboutAll, { reveal: false });
}

/** A key that was meant for an erased card must not answer the one that takes its place. */
function remove(id) {
  const card = listing.cards.get(id);
  if (card === current) current = card.previousElementSibling;
  card.remove();
  listing.cards.delete(id);
}

const firstInView = () => [...listing.source.place.children].find(isInView);

/** After scrolling away from the current card, the keys start again from what is in view. */
async function move(isDown) {
  const inView = (!current || !isInView(current)) && firstInView();
  if (inView) return goTo(inView);
  if (!isDown) return goTo(current?.previousElementSibling ?? current);
  const next = current ? current.nextElementSibling : listing.source.place.firstElementChild;
  goTo(next ?? (listing.after ? await loadMore() : null));
}

/** Goes on only to a card that needs an answer as much as this one did, and otherwise stops. */
async function answerAndGoOn(card, choice) {
  const [ours, wasAnswered] = [listing, answersOn(card).isAnswered];
  const isWaiting = (other) => !answersOn(other).choice && (wasAnswered || !answersOn(other).isAnswered);
  const nextWaiting = () => {
    const cards = [...ours.source.place.children];
    return cards.slice(cards.indexOf(card) + 1).find(isWaiting);
  };
  answer(card, choice);
  if (!nextWaiting()) {
    document.activeElement.blur();
    if (ours.after) await loadMore();
  }
  if (ours !== listing) return;
  if (nextWaiting()) goTo(nextWaiting());
  else say(find(".last", ours.cards.get(card.dataset.id) ?? card), "Nothing below this waits for your answer.");
}

function onKey(event) {
  const isTyping = event.target.closest("input:not([type=checkbox]), textarea");
  if (!listing || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const choice = listing.source.keys[event.key];
  if (choice || /^[jku]$/.test(event.key)) event.preventDefault(); // Or a menu takes it.
  const card = event.target.closest("[data-id]");
  if (event.key === "j" || event.key === "k") move(event.key === "j");
  else if (event.key === "u" && !event.repeat) undo();
  else if (choice && card && !event.repeat) {
    if (isInView(card)) answerAndGoOn(card, choice);
    else goTo(firstInView() ?? card);
  }
}

function onSaved({ detail: { id, response } }) {
  const card = listing?.cards.get(id);
  if (card) {
    card.savedAt = performance.now(); // News that was asked for before now may be older than this.
    holdingStill(listing.source.place, () => draw(response ? listing.source.saved(card.item, response) : card.item));
  }
  look();
}

export function startList() {
  const view = find("#list-view");
  view.addEventListener("focusin", ({ target }) => (current = target.closest("[data-id]") ?? current));
  view.addEventListener("click", ({ target }) => {
    if (target.matches("[data-answer]")) answer(target.closest("[data-id]"), target.dataset.answer || null);
  });
  view.addEventListener("focusin", () => view.querySelectorAll(".last:not(:empty)").forEach((note) => say(note, "")));
  find("#newer").onclick = async () => goTo(await showList(listing.source, listing.reviewer, listing.source.newFirst(listing)));
  find("#undo").onclick = undo;
  older.onclick = async () => goTo(await loadMore());
  document.addEventListener("locked", () => (undoable.length = 0));
  document.addEventListener("keydown", onKey);
  document.addEventListener("saved", onSaved);
}
