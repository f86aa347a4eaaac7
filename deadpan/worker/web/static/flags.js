// The queue of flags, as a source for list.js.

import { ask } from "./api.js";
import { showContext, showOpinion, verdictCard } from "./card.js";
import { count, element, find, showLink } from "./dom.js";
import { chosenAsList, menuValue, setting, suggest } from "./filter.js";
import { showText } from "./text.js";

const WORDS = { sarcastic: "sarcastic", sincere: "sincere", unsure: "can't tell" };
const NOUNS = { disagreements: "disagreement", spot_checks: "spot check" };
const WHEN_EMPTY = {
  flags: "No flags here yet. They come from deadpan replay, watch or work, on the same database.",
  disagreements: "Reviewers disagree on nothing here.",
  spot_checks: "You have answered no spot check here.",
};
const menusOf = ({ listing, order, graded }) => ({ listing, order, graded });

export const flags = {
  place: find("#flags"),
  keys: { 1: "sarcastic", 2: "sincere", 3: "unsure" },
  whenGone: "That comment is no longer stored.",
  whenEmpty: ({ listing, graded }) => (graded ? "The language model says that of nothing here." : WHEN_EMPTY[listing]),
  more: ({ order }) => (order === "time" ? "Older flags" : "More flags"),
  newFirst: ({ newest }) => ({ newer_than: newest }),
  idOf: (item) => item.verdict.comment_id,
  saved: (item, { reviews }) => ({ ...item, reviews }),

  query() {
    const [listing, order, graded] = [menuValue("listing") || "flags", menuValue("order") || "time", menuValue("graded")];
    const spotCheck = (find("#spot-check").checked = Boolean(setting("spot-check")));
    find("#picking").hidden = listing !== "flags" || (order === "time" && !graded);
    return { subreddits: chosenAsList(), listing, order, graded, spot_check: spotCheck };
  },

  async load(listing) {
    const page = await ask(`queue?${new URLSearchParams({ ...listing.query, after: listing.after })}`);
    listing.newest ??= Math.max(0, ...page.counts.map((counted) => counted.newest));
    suggest(page.counts);
    return { ...page, counts: countsInWords(page.listed, listing.query) };
  },

  async look({ query, newest = 0, cards, after }, ids) {
    const stamps = Object.fromEntries(ids.map((id) => [id, cards.get(id)?.item.stamp ?? -1]));
    const message = { ...menusOf(query), subreddits: query.subreddits, newest, comment_ids: ids, stamps };
    const { newer, reviews, counts, changed, listed } = await ask("queue/changes", message);
    suggest(counts);
    const items = new Map(changed.map((item) => [flags.idOf(item), item]));
    for (const [id, given] of Object.entries(reviews)) {
      if (!items.has(id) && cards.has(id)) items.set(id, { ...cards.get(id).item, reviews: given });
    }
    // An older comment joins a list too, when it is graded or when reviewers come to disagree.
    const shown = [...cards.values()].filter(({ item }) => query.listing !== "flags" || item.verdict.flagged);
    const unshown = after ? 0 : listed.comments - shown.length;
    return { items, counts: countsInWords(listed, query), newer: Math.max(query.listing === "flags" ? newer : 0, unshown) };
  },

  draw(item, old) {
    if (old?.item.stamp === item.stamp) return old;
    const card = verdictCard(item.verdict, item.body);
    showContext(card, item);
    showOpinion(card, item.opinion);
    showLink(find("a", card), item.verdict.permalink);
    return card;
  },

  answers({ reviews }, reviewer) {
    const counted = reviews.filter((review) => !review.outdated);
    const given = counted.map((review) => review.answer);
    const isSplit = given.includes("sarcastic") && given.includes("sincere");
    return {
      choice: counted.find((review) => review.reviewer === reviewer)?.answer ?? null,
      isAnswered: reviews.length > 0,
      words: [isSplit ? element("b", {}, "Reviewers disagree. ") : "", ...reviews.map((review) => inWords(review, reviewer))],
    };
  },

  request(item, answer, query) {
    const message = { comment_id: flags.idOf(item), answer, reached_by: menusOf(query), body_stamp: item.body_stamp };
    return { path: "reviews", message };
  },
};

function countsInWords({ comments, unreviewed }, { listing }) {
  if (listing !== "flags") return count(comments, NOUNS[listing]);
  if (comments && !unreviewed) return `All done: ${count(comments, "flag")} reviewed`;
  return `${unreviewed.toLocaleString()} to review, of ${count(comments, "flag")}`;
}

function inWords({ reviewer, answer, answered_at: at, answered_body: earlier, outdated }, caller) {
  const name = reviewer === caller ? "You" : (reviewer ?? "Unnamed");
  const day = at ? `, ${new Date(at * 1000).toLocaleDateString([], { month: "short", day: "numeric" })}` : "";
  const line = element("p", {}, `${name}: ${WORDS[answer]}${day}`);
  if (outdated || earlier != null) {
    line.append(". ", element("b", {}, "Edited since this answer"), outdated ? ", which no longer counts." : ".");
  }
  if (earlier != null) {
    const text = element("q", {});
    showText(text, earlier);
    line.append(" It then read: ", text);
  }
  return line;
}
