// The share of flags that were right, and what another threshold would do.

import { ask } from "./api.js";
import { attempt, community, count, element, find, fromTemplate, onSubmit } from "./dom.js";
import { asList, chosenAsList, suggest } from "./filter.js";

const form = find("#wanted");
const [LEFT, RIGHT, TOP, BOTTOM] = [56, 288, 18, 138];
const percent = (share) => `${Math.round(100 * share)}%`;
let latest = 0;

export function showResults() {
  const ours = ++latest;
  const query = { subreddits: chosenAsList(), precision: form.elements.percent.value / 100 };
  for (const id of ["alert-results", "qualities"]) find(`#${id}`).replaceChildren();
  find("#unanswered").hidden = true;
  return attempt(form, async () => {
    const asked = [ask(`quality?${new URLSearchParams(query)}`), ask("queue/changes", { newest: 0 })];
    const [{ results, alerts, calibrate_options: options }, { counts }] = await Promise.all(asked);
    if (ours !== latest) return;
    suggest(counts);
    const isReviewed = (quality) => quality.answers + quality.undecided > 0;
    const [reviewed, others] = [results.filter(isReviewed), results.filter((quality) => !isReviewed(quality))];
    find("#qualities").append(...reviewed.map((quality) => qualityCard(quality, options)), ...others.map(unreviewedCard));
    if (alerts.length) find("#alert-results").append(alertsCard(alerts));
    find("#unanswered").hidden = reviewed.length > 0;
  });
}

export const startResults = () => onSubmit(form, showResults);

const nameOf = (subreddit) => (subreddit ? community(subreddit) : "No subreddit");
const figure = (name, words) => [element("dt", {}, name), element("dd", {}, words)];
const counted = (share, what, hits, all, low, high) =>
  `${percent(share)} ${what}: ${hits} of ${all}, likely ${percent(low)} to ${percent(high)}`;

function alertsCard(alerts) {
  const rows = alerts.flatMap(({ subreddit, open, needed, closed, share, low, high }) => {
    const said = closed ? counted(share, "needed a moderator", needed, closed, low, high) : "None has been closed yet";
    return figure(nameOf(subreddit), `${said}. ${open} open.`);
  });
  return element("article", { className: "card" }, element("h3", {}, "Alerts"), element("dl", { className: "figures" }, ...rows));
}

function titledCard({ subreddit, model, threshold, advice }) {
  const card = fromTemplate("quality");
  find("h3", card).append(nameOf(subreddit), " ", element("small", {}, model));
  find(".figures", card).append(...figure("Threshold in force", String(threshold ?? "None: the settings name another model")));
  find(".advice", card).textContent = advice.sentence;
  return card;
}

function unreviewedCard(quality) {
  const card = titledCard(quality);
  find(".advice", card).prepend("No answers yet. ");
  return card;
}

function qualityCard(quality, options) {
  const { subreddit, curve, advice, undecided, at_other_thresholds: elsewhere } = quality;
  const card = titledCard(quality);
  const add = (name, words) => find(".figures", card).append(...figure(name, words));
  add("Flagged for their score", inWords(quality.by_score, "were right"));
  add("Flagged only for the author's own marker", inWords(quality.by_marker_only, "were right"));
  add("Not flagged, from spot checks", inWords(quality.unflagged, "were sarcastic, and missed"));
  for (const [which, { agreed, answers, low, high }] of [["flags", quality.agreement], ["spot checks", quality.spot_check_agreement]]) {
    if (answers) add(`The language model agrees with you on ${which}`, counted(agreed / answers, "of the time", agreed, answers, low, high));
  }
  const leftOut = [
    undecided && `${count(undecided, "comment")} with only "can't tell", a tie, or answers from before an edit.`,
    elsewhere && `${count(elsewhere, "flag")} that another threshold raised.`,
  ].filter(Boolean);
  if (leftOut.length) add("Not counted", leftOut.join(" "));
  if (curve.length > 1) find(".plots", card).append(...plots(curve, advice));
  if (advice.toml) {
    const written = subreddit ? "it" : "it, and every other suggestion on this page,";
    const where = options.includes("--config") ? "your settings" : "deadpan.toml, if you run it in the folder where serve runs";
    find(".advice", card).append(` This command puts ${written} in ${where}:`);
    find("pre", card).textContent = command(subreddit, advice.wanted, options);
  }
  return card;
}

/** A name is a user's text, so it is quoted for the shell. */
function command(subreddit, wanted, options) {
  const quoted = (word) => (/^--\w+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const only = subreddit ? ["-r", quoted(asList([subreddit]))] : [];
  return ["deadpan calibrate --precision", percent(wanted), ...options.map(quoted), ...only, "--write"].join(" ");
}

function inWords({ sarcastic, answers, share, low, high, picked }, what) {
  const notCounted = `${count(picked, "answer")} can't show this, because an order or a filter picked the flags.`;
  if (!answers) return picked ? notCounted : "No answers yet";
  return counted(share, what, sarcastic, answers, low, high) + (picked ? `. Another ${notCounted}` : "");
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
