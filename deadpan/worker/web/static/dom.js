// Users' text goes into the page only as text nodes, never as markup.

export const find = (selector, within = document) => within.querySelector(selector);
export const fromTemplate = (id) => find(`#${id}`).content.firstElementChild.cloneNode(true);
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** A community on Lemmy or PieFed has its instance in its name. */
export const community = (name) => (/[@:]/.test(name) ? name : `r/${name}`);

/** A community's or an author's name as it is typed. A feed's has its platform before it. */
export const nameOn = (platform, name) => (/^(reddit|lemmy|piefed|unknown)$/.test(platform) ? name : `${platform}:${name}`);
export const person = (platform, name) => (platform === "reddit" ? `u/${name}` : nameOn(platform, name));

export const dateAndTime = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function sourceInWords({ source, actionable }) {
  if (source === "backfill") return "From history";
  return actionable ? "Live" : "Live, in shadow mode";
}

/** Leaves the same words alone, so that a screen reader doesn't say them again. */
export function say(place, words) {
  if (place.textContent !== words) place.textContent = words;
}

/** Only a web address is followed. */
export function showLink(link, address) {
  link.hidden = !/^https?:/.test(address);
  if (!link.hidden) link.href = address;
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function onSubmit(form, handle) {
  form.onsubmit = (event) => {
    event.preventDefault();
    handle(Object.fromEntries(new FormData(form)));
  };
}

/** Runs `work`, and shows any failure in the place's own line for problems, until its next try. */
export async function attempt(place, work, { reveal = true } = {}) {
  const problem = find(":scope > .problem", place);
  if (reveal) problem.textContent = "";
  try {
    await work();
    problem.textContent = "";
  } catch (error) {
    say(problem, error.message);
    if (reveal) problem.scrollIntoView({ block: "nearest" });
  }
}
