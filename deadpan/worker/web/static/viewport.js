// What the reader can see, and keeping that still.

import { find } from "./dom.js";

const topOfView = () => Math.max(0, find("#status").getBoundingClientRect().bottom);

/** Whether half of it is in view, or it fills half of the view. */
export function isInView(part) {
  const { top, bottom, height } = part.getBoundingClientRect();
  const shown = Math.min(bottom, innerHeight) - Math.max(top, topOfView());
  return height > 0 && shown >= Math.min(height, innerHeight - topOfView()) / 2;
}

export function goTo(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

/** Keeps the first line of a conversation or card in view where it is, whatever `change` does. */
export function holdingStill(list, change) {
  const parts = [...list.querySelectorAll("li"), ...list.querySelectorAll("article:focus"), ...list.children];
  const tops = parts.filter(isInView).map((part) => [part, part.getBoundingClientRect().top]);
  change();
  const [anchor, top] = tops.find(([part]) => part.isConnected) ?? [];
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}
