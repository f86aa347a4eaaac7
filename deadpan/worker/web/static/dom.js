// Users' text goes into the page only as text nodes, never as markup.

export const find = (selector, within = document) => within.querySelector(selector);
export const fromTemplate = (id) => find(`#${id}`).content.firstElementChild.cloneNode(true);
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** A community on Lemmy or PieFed has its instance in its name. */
export const community = (name) => (/[@:]/.test(name) ? name : `r/${name}`);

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
    if (problem.textContent !== error.message) problem.textContent = error.message;
    if (reveal) problem.scrollIntoView({ block: "nearest" });
  }
}
