// Users' text goes into the page only as text nodes, never as markup.

const find = (selector, within = document) => within.querySelector(selector);
const filter = find("#filter").elements.subreddit;
let older = null;
let latestListing = 0;

async function ask(path, message) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const posting = message && { method: "POST", body: JSON.stringify(message) };
  const response = await fetch(path, { headers, ...posting }).catch(() => {
    throw new Error("Can't reach the server. Is deadpan serve still running?");
  });
  find("#unlock").hidden = response.status !== 401;
  if (response.status === 401) {
    throw new Error(sessionStorage.token ? "That token is wrong." : "Enter the token above.");
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Runs `work`, and shows any failure in the place's own line for problems. */
async function attempt(place, work) {
  const problem = find(":scope > .problem", place);
  problem.textContent = "";
  try {
    await work();
  } catch (error) {
    problem.textContent = error.message;
  }
}

/** Spans count code points, which a JavaScript string's own indexes don't. */
function highlighted(body, spans) {
  const points = Array.from(body);
  const pieces = [];
  let done = 0;
  for (const { start, end } of [...spans].sort((a, b) => a.start - b.start)) {
    const mark = document.createElement("mark");
    mark.textContent = points.slice(start, end).join("");
    pieces.push(points.slice(done, start).join(""), mark);
    done = end;
  }
  return [...pieces, points.slice(done).join("")];
}

function state({ flagged, actionable, source }) {
  if (!flagged) return "not flagged";
  if (source === "live") return actionable ? "live" : "shadow";
  return source === "adhoc" ? "flagged" : source;
}

function card(verdict, body) {
  const article = find("#verdict").content.firstElementChild.cloneNode(true);
  const { evidence, subreddit, author, created_utc: written } = verdict;
  const signed = (name) => `${name} ${evidence[name] <= -0.05 ? "−" : "+"}${Math.abs(evidence[name]).toFixed(1)}`;
  const when = written && new Date(written * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const texts = {
    score: verdict.score.toFixed(2),
    state: state(verdict),
    where: [subreddit && `r/${subreddit}`, author && `u/${author}`, when].filter(Boolean).join(" · "),
    reason: verdict.reason,
    shares: `Log-odds from ${["text", "author", "subreddit"].map(signed).join(", ")}. ` +
      `Threshold ${verdict.threshold.toFixed(2)}.`,
  };
  for (const [name, text] of Object.entries(texts)) find(`.${name}`, article).textContent = text;
  find(".body", article).append(...highlighted(body, evidence.spans));
  return article;
}

function flagCard({ verdict, body, right }) {
  const article = card(verdict, body);
  const buttons = article.querySelectorAll("button");
  const show = (choice) => buttons.forEach((b) => (b.ariaPressed = b.dataset.right === String(choice)));
  show(right);
  for (const button of buttons) {
    const message = { comment_id: verdict.comment_id, right: button.dataset.right === "true" };
    button.onclick = () => attempt(article, async () => show((await ask("api/feedback", message)).right));
  }
  if (verdict.permalink) find("a", article).href = verdict.permalink;
  else find("a", article).remove();
  return article;
}

function listFlags(query) {
  const listing = ++latestListing;
  return attempt(find("#review"), async () => {
    const page = await ask(`api/flags?${new URLSearchParams(query)}`);
    if (listing !== latestListing) return;
    if (!query.before) find("#flags").replaceChildren();
    find("#flags").append(...page.flags.map(flagCard));
    find("#subreddits").replaceChildren(...page.subreddits.map((name) => new Option(name)));
    older = page.before && { ...query, before: page.before };
    find("#older").hidden = !older;
    find("#empty").hidden = find("#flags").hasChildNodes();
  });
}

function showNewest() {
  const query = filter.value ? { subreddit: filter.value } : {};
  history.replaceState(null, "", filter.value ? `?${new URLSearchParams(query)}` : location.pathname);
  listFlags(query);
}

function onSubmit(selector, handle) {
  find(selector).onsubmit = (event) => {
    event.preventDefault();
    handle(Object.fromEntries([...event.target.elements].filter((e) => e.name).map((e) => [e.name, e.value])));
  };
}

onSubmit("#score", (fields) =>
  attempt(find("#score"), async () => {
    find("#result").replaceChildren();
    const article = card(await ask("api/score", fields), fields.text);
    find(".actions", article).remove();
    find("#result").replaceChildren(article);
  }),
);
onSubmit("#unlock", ({ token }) => {
  sessionStorage.token = token.trim();
  showNewest();
});
onSubmit("#filter", showNewest);
find("#older").onclick = () => listFlags(older);
filter.value = new URLSearchParams(location.search).get("subreddit") ?? "";
showNewest();
