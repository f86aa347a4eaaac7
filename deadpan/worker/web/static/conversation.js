// One alert's conversation, on its card. Lines that are shown stay as they are while it grows.

import { community, count, dateAndTime, element, find, showLink, nameOn, person, say, sourceInWords } from "./dom.js";
import { showText } from "./text.js";

const SHOWN_WHOLE = 8;

export function showConversation(card, { alert, title, comments }) {
  const where = alert.subreddit && community(nameOn(alert.platform, alert.subreddit));
  const hostile = comments.filter((comment) => comment.is_hostile);
  const people = alert.people === 1 ? "1 person" : `${alert.people} people`;
  const thread = alert.link_id ? `Thread ${alert.link_id}, whose title we don't have` : "A thread with no name";
  say(find(".state", card), sourceInWords(alert));
  say(find(".where", card), [where, `raised ${dateAndTime(alert.raised_at)}`].filter(Boolean).join(" · "));
  say(find("h3", card), title ?? thread);
  say(find(".size", card), `${hostile.length} hostile, of ${count(comments.length, "comment")}` + (alert.people ? ` by ${people}` : ""));
  showLink(find("a", card), alert.permalink);

  const list = find("ol", card);
  const byId = new Map(comments.map((comment) => [comment.id, comment]));
  const needed = new Set(hostile.flatMap((comment) => [comment.id, comment.parent_id]));
  const isFirstTime = !list.children.length;
  const old = new Map([...list.children].map((line) => [line.dataset.comment, line]));
  const lines = comments.map((comment) => {
    const line = lineOf(comment, byId.get(comment.parent_id), alert, old.get(comment.id));
    const isFolded = isFirstTime ? comments.length > SHOWN_WHOLE : old.get(comment.id)?.hidden;
    line.hidden = Boolean(isFolded) && !needed.has(comment.id);
    return line;
  });
  for (const line of old.values()) if (!lines.includes(line)) line.remove();
  lines.forEach((line, place) => list.children[place] === line || list.insertBefore(line, list.children[place]));

  const unfold = find(".unfold", card);
  const folded = lines.filter((line) => line.hidden);
  unfold.hidden = !folded.length;
  unfold.textContent = `Show ${count(folded.length, "other comment")}`;
  unfold.onclick = () => {
    for (const line of folded) line.hidden = false;
    unfold.hidden = true;
    card.focus({ preventScroll: true });
  };
}

/** The time alone, on the day that the alert was raised. */
function timeOf(seconds, raisedAt) {
  const [written, raised] = [seconds, raisedAt].map((at) => new Date(at * 1000));
  return written.toDateString() === raised.toDateString() ? written.toLocaleTimeString([], { timeStyle: "short" }) : dateAndTime(seconds);
}

function lineOf(comment, parent, { platform, raised_at: raisedAt }, old) {
  const name = ({ author }) => (author ? person(platform, author) : "Someone");
  const answers = parent ? ` to ${name(parent)}` : comment.parent_id ? " to a comment that isn't here" : "";
  const said = JSON.stringify([comment, answers]);
  if (old?.said === said) return old;
  const about = element("p", { className: "faint" }, element("b", {}, name(comment)), answers);
  if (comment.created_utc) about.append(` · ${timeOf(comment.created_utc, raisedAt)}`);
  if (comment.is_hostile) about.append(" ", element("mark", {}, "Hostile"));
  const body = element("p", { className: "body" });
  showText(body, comment.body);
  const line = element("li", { className: comment.is_hostile ? "hostile" : "", said }, about, body);
  line.dataset.comment = comment.id;
  return line;
}
