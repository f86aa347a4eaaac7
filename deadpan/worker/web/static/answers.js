// The buttons of a card in the queue, and what each reviewer answered.

import { ask } from "./api.js";
import { attempt, element, find } from "./dom.js";

const WORDS = { sarcastic: "sarcastic", sincere: "sincere", unsure: "can't tell" };
const SECONDS_TO_SAVE = 20;
let unsavedOnPage = 0;

addEventListener("beforeunload", (event) => unsavedOnPage && event.preventDefault());

export class Answers {
  #saving = Promise.resolve();
  #unsaved = 0;
  #chosen = null;
  /** When the last save ended. News that was asked for before then may be older than it. */
  #savedAt = 0;

  constructor(card, commentId, reviewer, reviews) {
    Object.assign(this, { card, commentId, reviewer, reviews });
    this.#show();
  }

  get own() {
    if (this.#unsaved) return this.#chosen;
    return this.reviews.find((review) => review.reviewer === this.reviewer)?.answer ?? null;
  }

  /** Saves go one at a time, so that an earlier answer can never overtake a later one. */
  give(answer) {
    this.#chosen = answer;
    this.#unsaved += 1;
    unsavedOnPage += 1;
    this.#show();
    const save = async () => {
      try {
        this.reviews = (await ask("reviews", { comment_id: this.commentId, answer }, SECONDS_TO_SAVE)).reviews;
      } catch (error) {
        throw new Error(`Your answer wasn't saved. ${error.message}`);
      } finally {
        this.#unsaved -= 1;
        unsavedOnPage -= 1;
        this.#savedAt = performance.now();
        this.#show();
      }
    };
    this.#saving = this.#saving.then(() => attempt(this.card, save));
    return this.#saving;
  }

  update(reviews, askedAt) {
    if (this.#unsaved || askedAt < this.#savedAt) return;
    if (JSON.stringify(reviews) === JSON.stringify(this.reviews)) return;
    this.reviews = reviews;
    this.#show();
  }

  #show() {
    for (const button of this.card.querySelectorAll("[data-answer]")) {
      button.setAttribute("aria-pressed", button.dataset.answer === this.own);
    }
    this.card.toggleAttribute("data-saving", this.#unsaved > 0);
    const given = this.reviews.map((review) => review.answer);
    const split = given.includes("sarcastic") && given.includes("sincere");
    const said = this.reviews.map((review) => this.#inWords(review)).join(" · ");
    const parts = [split ? element("b", {}, "Reviewers disagree. ") : "", said];
    find(".answers", this.card).replaceChildren(...(this.#unsaved ? ["Saving…"] : parts));
  }

  #inWords({ reviewer, answer, answered_at: at }) {
    const name = reviewer === this.reviewer ? "You" : (reviewer ?? "Unnamed");
    const day = at ? `, ${new Date(at * 1000).toLocaleDateString([], { month: "short", day: "numeric" })}` : "";
    return `${name}: ${WORDS[answer]}${day}`;
  }
}
