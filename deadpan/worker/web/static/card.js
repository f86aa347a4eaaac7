// One verdict, as a card.

import { community, dateAndTime, element, find, fromTemplate, nameOn, person, sourceInWords } from "./dom.js";
import { showText } from "./text.js";

const PARENT_SHOWN_WHOLE = 300;
const GRADES = ["is sincere", "is a joke", "may be sarcastic", "is probably sarcastic", "is clearly sarcastic"];

export function verdictCard(verdict, body) {
  const card = fromTemplate("verdict");
  const { subreddit, author, created_utc: written, evidence } = verdict;
  const when = written && dateAndTime(written);
  const who = author && person(verdict.platform, author);
  const where = subreddit && community(nameOn(verdict.platform, subreddit));
  const byScore = verdict.flagged && verdict.score >= verdict.threshold;
  find(".state", card).textContent = state(verdict);
  find(".where", card).textContent = [where, who, when].filter(Boolean).join(" · ");
  find(".reason", card).textContent = verdict.reason.replace(/[.]?$/, ".") +
    (byScore && evidence?.spans.length ? " The highlighted words counted most." : "");
  find(".probability", card).textContent = likelihoods(verdict);
  find(".shares", card).textContent = scoring(verdict);
  showText(find(".body", card), body, byScore ? evidence?.spans : []);
  return card;
}

/** What the comment answers, or that we don't have it. */
export function showContext(card, { title, parent, parent_or_title: either, is_reply: isReply }) {
  const rows = either ? [["Parent, or the post", either]] : [["Post", title, "we don't have its title"]];
  if (isReply && !either) rows.push(["Replying to", parent, "we don't have that comment"]);
  for (const [name, text, lack] of rows) {
    const value = element("dd", { className: text ? "" : "missing" }, lack ?? "");
    if (text) showText(value, text, [], PARENT_SHOWN_WHOLE);
    find(".context", card).append(element("dt", {}, `${name}:`), value);
  }
}

/** Worded as a model's, so that nobody takes it for a reviewer's answer. */
export function showOpinion(card, opinion) {
  if (!opinion) return;
  const mocks = opinion.hostile ? ", and mocks someone in the conversation" : "";
  find(".opinion", card).textContent = `The language model ${opinion.model} says that it ${GRADES[opinion.grade]}${mocks}.`;
}

function state(verdict) {
  if (verdict.source === "adhoc") return verdict.flagged ? "Would be flagged" : "Would not be flagged";
  return verdict.flagged ? sourceInWords(verdict) : "Spot check: not flagged";
}

function likelihoods({ probability, hostility }) {
  const inWords = (chance) => {
    const percent = Math.round(100 * chance);
    return `${percent < 1 ? "Under 1" : percent > 99 ? "Over 99" : percent}% likely`;
  };
  const sarcastic = probability == null ? "" : `${inWords(probability)} to be sarcastic. `;
  return sarcastic + (hostility == null ? "" : `${inWords(hostility)} to be hostile to someone in the conversation.`);
}

function scoring({ score, threshold, evidence, model }) {
  // With as many digits as it takes to tell the two apart.
  const digits = [2, 3, 4, 5, 6].find((n) => score.toFixed(n) !== threshold.toFixed(n)) ?? 2;
  const side = score >= threshold ? "reaches" : "is under";
  const said = `The score ${score.toFixed(digits)} ${side} the threshold ${threshold.toFixed(digits)} of ${model}.`;
  if (!evidence) return said;
  const signed = (name) => `${name} ${evidence[name] <= -0.05 ? "−" : "+"}${Math.abs(evidence[name]).toFixed(1)}`;
  return `${said} Log-odds from ${["text", "author", "subreddit", "conversation"].map(signed).join(", ")}.`;
}
