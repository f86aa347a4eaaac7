// The subreddits that are shown, and the other choices that the address keeps.

import { community, element, find, onSubmit, say } from "./dom.js";

const form = find("#filter");

/** The names that have flags. */
let offered = [];

export const setting = (name) => new URLSearchParams(location.search).get(name) ?? "";
export const asList = (names) => names.map((name) => name.replaceAll(",", "\\,")).join(",");
export const chosenAsList = () => asList(chosen());
const chosen = () => namesIn(setting("subreddit"));

/** As the server reads a list: `games+books` is two names, and `forum:c++` is one. */
function namesIn(typed) {
  const names = typed.toLowerCase().split(/(?<!\\),/).map((name) => name.replaceAll("\\,", ",").trim());
  const apart = names.flatMap((name) => (/^[\w./@!-]+(\+[\w./@!-]+)+$/.test(name) ? name.split("+") : [name]));
  return apart.map((name) => name.replace(/^\/?r\/|^!|\/$/g, "")).filter(Boolean);
}

/** Sets the menu to what the address says, and gives that. An unknown value gives "". */
export function menuValue(name) {
  const menu = find(`#${name}`);
  menu.value = setting(name);
  return (menu.value ||= "");
}

function keep(name, value) {
  const address = new URL(location);
  if (value) address.searchParams.set(name, value);
  else address.searchParams.delete(name);
  history.replaceState(null, "", address);
}

/** Offers the subreddits that have flags, and says which of the chosen ones have none. */
export function suggest(counts) {
  const unknown = chosen().filter((name) => !counts.some(({ subreddit }) => subreddit === name));
  const said = unknown.length ? `No flag is stored from ${unknown.map(community).join(" or ")}. Is it spelt right?` : "";
  say(find(".problem", form), said);
  const named = counts.filter(({ subreddit }) => subreddit);
  offered = named.map(({ subreddit }) => subreddit);
  const options = named.map(({ subreddit, unreviewed }) => new Option(`${unreviewed} to review`, subreddit));
  if (document.activeElement !== form.elements.subreddit) find("#subreddits").replaceChildren(...options);
}

export function startFilter(onChange, onOtherSubreddits) {
  const show = () => find("#chosen").replaceChildren(...chosen().map(chip));
  const choose = (names) => {
    keep("subreddit", asList([...new Set(names)]));
    show();
    say(find(".problem", form), "");
    onOtherSubreddits();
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
    const whole = subreddit.trim().toLowerCase();
    choose([...chosen(), ...(offered.includes(whole) ? [whole] : namesIn(subreddit))]);
  });
  find("#list-view").onchange = ({ target }) => {
    keep(target.id, target.type === "checkbox" ? (target.checked ? "on" : "") : target.value);
    onChange();
  };
  addEventListener("popstate", show);
  show();
}
