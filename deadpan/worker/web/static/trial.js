// Scoring a typed comment.

import { ask } from "./api.js";
import { verdictCard } from "./card.js";
import { attempt, find, onSubmit } from "./dom.js";

const form = find("#score");

export function showTrial({ model, reads_parent: readsParent, subreddits }) {
  form.elements.parent.disabled = !readsParent;
  find("#parent-note").textContent = readsParent
    ? "optional, and it changes the score only a little"
    : `${model} doesn't read this`;
  find("#author-field").hidden = form.elements.author.disabled = subreddits.length > 0;
}

export function startTrial() {
  onSubmit(form, (fields) =>
    attempt(form, async () => {
      find("#result").replaceChildren();
      const card = verdictCard(await ask("score", fields), fields.text);
      for (const part of card.querySelectorAll(".actions, .answers, .last")) part.remove();
      find(".shares", card).append(" It read the stored history, which deadpan score doesn't.");
      find("#result").replaceChildren(card);
      card.scrollIntoView({ block: "nearest" });
    }),
  );
}
