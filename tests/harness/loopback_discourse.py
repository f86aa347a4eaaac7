"""As much of Discourse's API as deadpan uses, on loopback. docs/platforms.md lists its sources."""

import json
import re
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

# By id: the slugs from the top category down, and whether it is restricted.
CATEGORIES = {
    1: ("games", False),
    2: ("soup", False),
    3: ("games/chess", False),
    4: ("staff", True),
}
_NUMBERS = {path: number for number, (path, _) in CATEGORIES.items()}
_ONLY_IN_LISTS = ("topic_title", "category_id")


def _stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def _error(status, kind):
    return status, {}, {"errors": ["An invented message."], "error_type": kind}


class LoopbackDiscourse:
    def __init__(self, host="forum.example", *, lists_by_range=False):
        """Older versions list a range of 50 ids, and staff notices too."""
        self.host, self.lists_by_range = host, lists_by_range
        self.posts, self.requests, self.failures = {}, [], []
        self.key, self.login_required = "aninventedkey", False
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def parse_request(self):
                """Notes a request of any method. Only a GET is then answered."""
                parsed = super().parse_request()
                outer.requests.append((self.command, self.path, self.headers["Api-Key"]))
                return parsed

            def do_GET(self):
                failure = outer.failures and outer.failures.pop(0)
                status, headers, body = failure or outer._answer(self.path, self.headers["Api-Key"])
                body = json.dumps(body).encode() if isinstance(body, dict) else body
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.block_on_close = False
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.settings = {
            "discourse_urls": f"{host}={self.url}",
            "discourse_poll_interval": "0.1s",
            "discourse_request_gap": "0.001s",
            "discourse_deletion_check_interval": "0.2s",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def write(self, raw, *, parent=None, age=0, category="games", **fields):
        """Returns the post's id. With no parent, it opens a topic."""
        number, written = len(self.posts) + 100, _stamp(time.time() - age)
        answered = self.posts[parent] if parent else {}
        topic = answered.get("topic_id", number + 1000)
        post = {
            "id": number,
            "username": "Ann",
            "user_id": 7,
            "created_at": written,
            "updated_at": written,
            "post_number": 1 + sum(other["topic_id"] == topic for other in self.posts.values()),
            "post_type": 1,
            "reply_to_post_number": None,
            "topic_id": topic,
            "topic_title": "[Serious] Best opening?",
            "category_id": answered.get("category_id", _NUMBERS.get(category)),
            "raw": raw,
            "cooked": "<p>We read the raw text.</p>",
            "hidden": False,
            "deleted_at": None,
            "user_deleted": False,
        }
        if answered.get("post_number", 1) > 1:
            post["reply_to_post_number"] = answered["post_number"]
        self.posts = self.posts | {number: post | fields}
        return number

    def edit(self, number, raw):
        self.posts[number] |= {"raw": raw, "updated_at": _stamp(time.time())}

    def delete(self, number):
        self.posts[number]["deleted_at"] = _stamp(time.time())

    def id_and_link(self, number):
        position = "{topic_id}/{post_number}".format(**self.posts[number])
        return f"discourse:{self.host}/{position}", f"https://{self.host}/t/{position}"

    def slow_down(self):
        return 429, {"Retry-After": 7}, b"Slow down, too many requests from this IP address."

    def _answer(self, target, key):
        url = urlsplit(target)
        if key and key != self.key:
            return _error(403, "invalid_access")
        if self.login_required and not key:
            return _error(403, "not_logged_in")
        visible = {number for number, (_, closed) in CATEGORIES.items() if key or not closed}
        posts = [post for post in self.posts.values() if not post["deleted_at"]]
        if url.path == "/posts.json":
            before = int(dict(parse_qsl(url.query)).get("before", 0))
            shown = [
                post for post in posts if post["category_id"] in visible and not post["hidden"]
            ]
            return 200, {}, {"latest_posts": self._list(shown[::-1], before)}
        if asked := re.fullmatch(r"/posts/by_number/(\d+)/(\d+)\.json", url.path):
            for post in posts:
                if (post["topic_id"], post["post_number"]) == (int(asked[1]), int(asked[2])):
                    if post["hidden"] or post["category_id"] not in visible:
                        return _error(403, "invalid_access")
                    return 200, {}, {k: v for k, v in post.items() if k not in _ONLY_IN_LISTS}
        if asked := re.fullmatch(r"/c/(\d+)/show\.json|/c/(.+)/find_by_slug\.json", url.path):
            number = int(asked[1]) if asked[1] else _NUMBERS.get(asked[2])
            if number in visible:
                path, closed = CATEGORIES[number]
                parent, _, slug = path.rpartition("/")
                category = {"id": number, "slug": slug, "read_restricted": closed}
                category |= {"parent_category_id": _NUMBERS[parent]} if parent else {}
                return 200, {}, {"category": category}
        return _error(404, "not_found")

    def _list(self, posts, before):
        if self.lists_by_range:
            last = before or max(self.posts, default=0)
            return [post for post in posts if last - 50 < post["id"] <= last]
        return [p for p in posts if p["post_type"] == 1 and (not before or p["id"] < before)][:50]
