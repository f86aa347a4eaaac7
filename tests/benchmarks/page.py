"""How long the review page's routes take, on a large store."""

import json
import time
from statistics import median
from urllib.request import Request, urlopen

from sqlalchemy import text

from deadpan.worker.store.database import Database
from deadpan.worker.store.tables import comments
from deploy.local.postgres import Postgres
from deploy.local.server import free_port
from experiments.tables import print_table
from tests.benchmarks import runs
from tests.benchmarks.workload import multiplied, real_comments, write
from tests.harness.waiting import wait_until

SCORED, COPIES = 15_000, 100
THRESHOLD = 0.85  # About 1% of the workload reaches it.
CALLS = 9


def page(data, folder):
    dump = write(folder / "dump", multiplied(real_comments(data), SCORED))
    with Postgres() as postgres:
        stores = {"SQLite": f"sqlite:///{folder}/db", "Postgres": postgres.new_database()}
        timings = {name: _time_routes(url, *_fill(url, dump)) for name, url in stores.items()}
    print_table(
        f"Milliseconds with {SCORED * COPIES:,} comments: median (highest) of {CALLS} calls",
        ["", *timings],
        ([route, *(seconds[route] for seconds in timings.values())] for route in timings["SQLite"]),
    )


def _fill(url, dump):
    """Real verdicts, copied under new ids. One flag in five has an answer."""
    with runs.deadpan("replay", dump, "--threshold", str(THRESHOLD), database_url=url):
        pass
    names = [name for name in comments.columns.keys() if name != "seq"]  # noqa: SIM118
    changed = {"id": "id || :copy", "parent_id": "parent_id || :copy"}
    changed["created_utc"] = "created_utc + :later"
    values = ", ".join(changed.get(name, name) for name in names)
    copying = f"INSERT INTO comments ({', '.join(names)}) SELECT {values} FROM comments"
    with Database(url) as database:
        with database.writing(timeout=False) as connection:
            for copy in range(1, COPIES):
                given = {"copy": f"_{copy}", "later": copy * 25_000}
                connection.execute(text(f"{copying} WHERE seq <= {SCORED}"), given)
            for statement in (
                "UPDATE comments SET answers = 1, feedback = (seq % 2 = 0) "
                "WHERE flagged AND seq % 5 = 0",
                "INSERT INTO reviews SELECT id, 'ann', 'sincere', 0 FROM comments "
                "WHERE feedback IS NOT NULL",
            ):
                connection.execute(text(statement))
        with database.reading(timeout=False) as connection:
            if not database.is_sqlite:
                connection.execute(text("VACUUM ANALYZE"))  # As autovacuum would have by now.
            flags = connection.scalar(text("SELECT count(*) FROM comments WHERE flagged"))
            busiest = "SELECT name FROM documents WHERE kind = 'subreddit' ORDER BY comments DESC"
            print(f"{flags:,} flags in {database}")
            return [",".join(connection.scalars(text(f"{busiest} LIMIT 3")))]


def _time_routes(url, subreddits):
    port = free_port()

    def call(path, message=None):
        body = message and json.dumps(message).encode()
        request = Request(
            f"http://127.0.0.1:{port}/api/{path}", body, {"Content-Type": "application/json"}
        )
        with urlopen(request) as answer:
            return json.load(answer)

    def is_up():
        try:
            return call("score", {"text": "Yeah, because that works.", "subreddit": "subreddit1"})
        except OSError:
            return False

    def timed(*request):
        seconds = []
        for _ in range(CALLS):
            began = time.perf_counter()
            call(*request)
            seconds.append(time.perf_counter() - began)
        return f"{1000 * median(seconds):.0f} ({1000 * max(seconds):.0f})"

    with runs.deadpan("serve", "--port", str(port), "--no-token", database_url=url) as server:
        wait_until(is_up, "it serves")
        first = call("queue")
        ids = [item["verdict"]["comment_id"] for item in first["items"]]
        author, subreddit = (first["items"][0]["verdict"][name] for name in ("author", "subreddit"))
        requests = {
            "About": ["about"],
            "The queue": ["queue"],
            "Its next page": [f"queue?after={first['after']}"],
            "By score, with spot checks": ["queue?order=score&spot_check=true"],
            "The three largest subreddits": [f"queue?subreddits={subreddits}&spot_check=true"],
            "Changes": ["queue/changes", {"newest": SCORED, "comment_ids": ids}],
            "An answer": ["reviews", {"comment_id": ids[0], "answer": "sincere"}],
            "Results": ["quality"],
            "Results for those three": [f"quality?subreddits={subreddits}"],
            "A score": ["score", {"text": "Oh, great.", "author": author, "subreddit": subreddit}],
        }
        timings = {name: timed(*request) for name, request in requests.items()}
        server.terminate()
    return timings
