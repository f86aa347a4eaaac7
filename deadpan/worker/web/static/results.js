// The share of flags that were right, and what another threshold would do.

import { ask } from "./api.js";
import { attempt, community, element, find, fromTemplate, onSubmit } from "./dom.js";
import { chosen, suggest } from "./filter.js";

const form = find("#wanted");
const [LEFT, RIGHT, TOP, BOTTOM] = [56, 288, 18, 138];
const percent = (share) => `${Math.round(100 * share)}%`;
let latest = 0;

export function showResults() {
  const own = ++latest;
  const query = { subreddits: chosen().join(","), precision: form.elements.percent.value / 100 };
  find("#qualities").replaceChildren();
  find("#unanswered").hidden = true;
  return attempt(form, async () => {
    const asked = [ask(`quality?${new URLSearchParams(query)}`), ask("queue/changes", { newest: 0 })];
    const [{ results }, { counts }] = await Promise.all(asked);
    if (own !== latest) return;
    suggest(counts);
    find("#qualities").replaceChildren(...results.map(qualityCard));
    find("#unanswered").hidden = results.length > 0;
  });
}

export const startResults = () => onSubmit(form, showResults);

function qualityCard({ subreddit, model, threshold, curve, advice, agreement, ...shares }) {
  const card = fromTemplate("quality");
  find("h3", card).append(subreddit ? community(subreddit) : "No subreddit", " ", element("small", {}, model));
  const inForce = threshold ?? "None: this model is no longer in use here";
  find(".figures", card).append(element("dt", {}, "Threshold in force"), element("dd", {}, String(inForce)));
  for (const [name, share, what] of [
    ["Flagged for their score", shares.by_score, "were right"],
    ["Flagged only for the author's own marker", shares.by_marker_only, "were right"],
    ["Not flagged, from spot checks", shares.unflagged, "were sarcastic, and missed"],
  ]) {
    find(".figures", card).append(element("dt", {}, name), element("dd", {}, inWords(share, what)));
  }
  if (agreement.answers) {
    const said = `${percent(agreement.agreed / agreement.answers)} of the time: ${agreement.agreed} of ${agreement.answers}`;
    find(".figures", card).append(element("dt", {}, "The language model agrees with you"), element("dd", {}, said));
  }
  if (curve.length) find(".plots", card).append(...plots(curve, advice));
  const written = subreddit ? "it" : "it, and every other suggestion on this page,";
  find(".advice", card).textContent = advice.sentence + (advice.toml && ` This puts ${written} in deadpan.toml:`);
  find("pre", card).textContent = advice.toml && command(subreddit, advice.wanted);
  return card;
}

/** A name is a user's text, so it is quoted for the shell. */
function command(subreddit, wanted) {
  const only = subreddit ? ` -r '${subreddit.replaceAll("'", "'\\''")}'` : "";
  return `deadpan calibrate --precision ${percent(wanted)}${only} --write`;
}

function inWords({ sarcastic, answers, share, low, high }, what) {
  if (!answers) return "No answers yet";
  return `${percent(share)} ${what}: ${sarcastic} of ${answers}, likely ${percent(low)} to ${percent(high)}`;
}

function plots(curve, advice) {
  const [first, last] = [curve[0].threshold, curve.at(-1).threshold];
  const across = (threshold) => LEFT + ((RIGHT - LEFT) * (threshold - first)) / (last - first || 1);
  const up = (value, most) => BOTTOM - ((BOTTOM - TOP) * value) / most;
  const trace = (value, most) => curve.map((point) => `${across(point.threshold)},${up(value(point), most)}`);
  const line = (points) => shape("polyline", { class: "line", points: [points[0], ...points].join(" ") });
  const guide = (x1, y1, x2, y2) => shape("line", { class: "guide", x1, y1, x2, y2 });
  const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);

  function plot(title, unit, highest, ...shapes) {
    const drawing = shape("svg", { viewBox: "0 0 300 176", role: "img", "aria-label": `${title}, by threshold` });
    const suggested = advice.toml && Math.min(RIGHT, across(advice.point.threshold));
    drawing.append(
      shape("polyline", { class: "axis", points: `${LEFT},${TOP} ${LEFT},${BOTTOM} ${RIGHT},${BOTTOM}` }),
      label(LEFT - 5, TOP + 5, "end", highest),
      label(LEFT - 5, BOTTOM, "end", "0"),
      label(LEFT, BOTTOM + 17, "start", String(first)),
      label(RIGHT, BOTTOM + 17, "end", String(last)),
      label((LEFT + RIGHT) / 2, BOTTOM + 30, "middle", "Threshold"),
      shape("g", { transform: `translate(12 ${(TOP + BOTTOM) / 2}) rotate(-90)` }, label(0, 0, "middle", unit)),
      suggested ? guide(suggested, TOP, suggested, BOTTOM) : "",
      suggested ? label(Math.max(LEFT + 34, Math.min(suggested, RIGHT - 24)), TOP - 6, "middle", "Suggested") : "",
      ...shapes,
    );
    return element("figure", {}, element("figcaption", {}, title), drawing);
  }

  const band = [...trace(({ right }) => right.high, 1), ...trace(({ right }) => right.low, 1).reverse()];
  const most = curve[0].flags_a_day || 1;
  return [
    plot(
      "Flags that were right, in a 95% band",
      "Share right",
      "100%",
      shape("polygon", { class: "band", points: band.join(" ") }),
      guide(LEFT, up(advice.wanted, 1), RIGHT, up(advice.wanted, 1)),
      label(RIGHT, up(advice.wanted, 1) + 14, "end", `Wanted: ${percent(advice.wanted)}`),
      line(trace(({ right }) => right.share, 1)),
    ),
    plot("Flags that would remain", "Flags a day", String(most >= 10 ? Math.round(most) : most), line(trace((p) => p.flags_a_day, most))),
  ];
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}
