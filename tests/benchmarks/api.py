"""How many requests a second `/api/score` answers, for many clients at once."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

from deploy.local.server import free_port
from tests.benchmarks import runs
from tests.benchmarks.rounds import interleaved, print_rounds
from tests.benchmarks.workload import multiplied, real_comments, write
from tests.harness.waiting import wait_until

CLIENTS, SECONDS, STORED = 16, 5, 10_000


def api(data, folder):
    """Each request names an author and a subreddit that the store knows."""
    comments = list(multiplied(real_comments(data), STORED))
    dump = write(folder / "dump", comments)
    requests = [
        json.dumps({"text": c["body"], "author": c["author"], "subreddit": c["subreddit"]}).encode()
        for c in comments
        if c["body"].strip()
    ]
    port, url = free_port(), f"sqlite:///{folder}/store"
    with runs.deadpan("replay", dump, database_url=url):
        pass
    with runs.deadpan("serve", "--port", str(port), "--no-token", database_url=url) as server:
        wait_until(partial(_is_up, port, requests), "it serves")
        rates = interleaved({"`/api/score`": partial(_rate, port, requests)})
        server.terminate()
    print_rounds("Requests a second", rates, [])


def _is_up(port, requests):
    try:
        return _ask(port, requests[:20], float("inf"))
    except OSError:
        return False


def _rate(port, requests):
    began = time.perf_counter()
    shares = [requests[number::CLIENTS] for number in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as clients:
        answered = sum(clients.map(lambda share: _ask(port, share, began + SECONDS), shares))
    return answered / (time.perf_counter() - began)


def _ask(port, requests, until):
    """Gives the number answered."""
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for number, body in enumerate(requests):
            if time.perf_counter() > until:
                return number
            connection.request("POST", "/api/score", body, {"Content-Type": "application/json"})
            answer = connection.getresponse()
            assert answer.read() and answer.status == 200
    return len(requests)
