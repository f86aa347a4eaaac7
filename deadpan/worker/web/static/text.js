// A comment's text, with its highlights. A long one is folded around them, and says so.

import { count, element } from "./dom.js";

const SHOWN_WHOLE = 600;
const AROUND_A_HIGHLIGHT = 140;

/** Spans count code points, which a JavaScript string's own indexes don't. */
export function showText(place, text, spans = [], shownWhole = SHOWN_WHOLE) {
  const points = Array.from(text);
  const ordered = [...spans].sort((a, b) => a.start - b.start);
  const tall = text.split("\n").length > 20;
  if (points.length <= shownWhole && !tall) {
    place.replaceChildren(...pieces(points, ordered, (gap) => gap.join("")));
    return;
  }
  const more = element("button", { className: "link" }, `Show all ${count(points.length, "character")}`);
  more.onclick = () => {
    place.replaceChildren(...pieces(points, ordered, (gap) => gap.join("")));
    place.closest("article").focus({ preventScroll: true });
  };
  const kept = ordered.length ? AROUND_A_HIGHLIGHT : shownWhole / 2;
  place.replaceChildren(...pieces(points, ordered, (gap) => folded(gap, kept)), " ", more);
}

function pieces(points, spans, showGap) {
  const found = [];
  let done = 0;
  for (const { start, end } of spans) {
    found.push(showGap(points.slice(done, start)), element("mark", {}, points.slice(start, end).join("")));
    done = end;
  }
  return [...found, showGap(points.slice(done))];
}

function folded(gap, kept) {
  const ends = gap.length > 2 * kept + 20 ? [...gap.slice(0, kept), " […] ", ...gap.slice(-kept)] : gap;
  return ends.join("").replace(/\s+/g, " ");
}
