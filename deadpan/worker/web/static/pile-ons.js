// Threads in which several people are probably being sarcastic, above the queue.

import { ask } from "./api.js";
import { community, element, find } from "./dom.js";
import { showText } from "./text.js";

const place = find("#pile-ons");
let shown = "";

/** Gives a function that shows what was fetched, so that the caller can hold the page still. */
export async function fetchPileOns(subreddits) {
  const { pile_ons: found } = await ask(`pile-ons?${new URLSearchParams({ subreddits })}`);
  return () => {
    if (JSON.stringify(found) === shown) return;
    shown = JSON.stringify(found);
    const opened = [...place.querySelectorAll("[open]")].map((details) => details.dataset.id);
    place.replaceChildren(...found.map((pileOn) => card(pileOn, opened.includes(pileOn.link_id))));
  };
}

export function clearPileOns() {
  shown = "";
  place.replaceChildren();
}

function card({ link_id: id, subreddit, title, link, authors, comments }, open) {
  const where = [subreddit && community(subreddit), title].filter(Boolean).join(" · ");
  const summary = element("summary", {}, element("b", {}, `Pile-on: ${authors} people are probably being sarcastic. `), where);
  const details = element("details", { open }, summary, element("ol", {}, ...comments.map(line)));
  details.dataset.id = id;
  if (/^https?:/.test(link)) details.append(element("a", { href: link, target: "_blank", rel: "noreferrer" }, "Open the thread"));
  return element("article", { className: "card", tabIndex: -1 }, details);
}

function line({ author, body, probability, counts }) {
  const text = element("p", { className: "body" });
  showText(text, body);
  const chance = element(counts ? "mark" : "span", {}, `${Math.round(100 * probability)}% likely`);
  return element("li", {}, element("p", { className: "faint" }, `${author ?? "Someone"} · `, chance), text);
}
