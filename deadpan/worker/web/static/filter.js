// The subreddits that are shown, and the other choices that the address keeps.

import { community, element, find, onSubmit } from "./dom.js";

const form = find("#filter");

export const setting = (name) => new URLSearchParams(location.search).get(name) ?? "";
export const chosen = () => namesIn(setting("subreddit"));

function namesIn(typed) {
  return typed.toLowerCase().split(/[,+\s]+/).map((name) => name.replace(/^\/?r\/|^!|\/$/g, "")).filter(Boolean);
}

export function keep(name, value) {
  const address = new URL(location);
  if (value) address.searchParams.set(name, value);
  else address.searchParams.delete(name);
  history.replaceState(null, "", address);
}

/** Offers the subreddits that have flags, and says which of the chosen ones have none. */
export function suggest(counts) {
  const unknown = chosen().filter((name) => !counts.some(({ subreddit }) => subreddit === name));
  const said = unknown.length ? `No flag is stored from ${unknown.map(community).join(" or ")}. Is it spelt right?` : "";
  if (find(".problem", form).textContent !== said) find(".problem", form).textContent = said;
  const named = counts.filter(({ subreddit }) => subreddit);
  const options = named.map(({ subreddit, unreviewed }) => new Option(`${unreviewed} to review`, subreddit));
  if (document.activeElement !== form.elements.subreddit) find("#subreddits").replaceChildren(...options);
}

export function startFilter(onChange) {
  const show = () => find("#chosen").replaceChildren(...chosen().map(chip));
  const choose = (names) => {
    keep("subreddit", [...new Set(names)].join(","));
    show();
    onChange();
  };
  const chip = (name) => {
    const button = element("button", { type: "button" }, `${community(name)} ✕`);
    button.setAttribute("aria-label", `Stop showing ${community(name)}`);
    button.onclick = () => {
      choose(chosen().filter((other) => other !== name));
      form.elements.subreddit.focus();
    };
    return element("li", {}, button);
  };
  onSubmit(form, ({ subreddit }) => {
    form.reset();
    form.elements.subreddit.blur(); // So that the queue's keys work.
    choose([...chosen(), ...namesIn(subreddit)]);
  });
  addEventListener("popstate", show);
  show();
}
