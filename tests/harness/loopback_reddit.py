"""As much of Reddit's API as deadpan uses, on loopback."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

CLIENT_ID, SECRET = "invented-id", "invented-secret"


class LoopbackReddit:
    def __init__(self):
        self.comments = []  # Oldest first.
        self.posts = {}
        self.closed_subreddits = {}  # Name to status.
        self.deleted_accounts = set()
        self.failures = []  # (status, headers) for the next API requests.
        self.listing_depth = 1000
        self.quota_left = None
        self.requests = []
        self.reports = []
        self.tokens_given = 0
        self._token = None
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                fields = dict(parse_qsl(url.query) + parse_qsl(form))
                status, headers, answer = outer._answer(url.path.strip("/"), fields, self.headers)
                is_page = headers.get("Content-Type") == "text/html"
                body = b"<title>Blocked</title>" if is_page else json.dumps(answer).encode()
                if outer.quota_left is not None:
                    limits = {"remaining": outer.quota_left, "used": 950, "reset": 1}
                    headers |= {f"x-ratelimit-{name}": value for name, value in limits.items()}
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET  # noqa: N815

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.settings = {
            "reddit_url": self.url,
            "reddit_oauth_url": self.url,
            "reddit_client_id": CLIENT_ID,
            "reddit_client_secret": SECRET,
            "reddit_user_agent": "linux:deadpan-tests:1 (by /u/nobody)",
            "reddit_poll_interval": "0.1s",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def post(self, comments):
        self.comments = self.comments + [{"name": f"t1_{c['id']}", **c} for c in comments]

    def expire_token(self):
        self._token = None

    def _answer(self, path, fields, headers):
        if path == "api/v1/access_token":
            login = base64.b64encode(f"{CLIENT_ID}:{SECRET}".encode()).decode()
            if headers["Authorization"] != f"Basic {login}":
                return 401, {}, {"message": "Unauthorized", "error": 401}
            self.tokens_given += 1
            self._token = self._token or f"token-{self.tokens_given}"
            return 200, {}, {"access_token": self._token, "expires_in": 3600, "scope": "*"}

        self.requests.append(path)
        if self.failures:
            return *self.failures.pop(0), {}
        if headers["Authorization"] != f"bearer {self._token}":
            return 401, {"www-authenticate": 'Bearer realm="reddit", error="invalid_token"'}, {}
        if path == "api/report":
            self.reports.append(fields)
            return 200, {}, {"json": {"errors": []}}
        if path.startswith("user/"):
            if (name := path.split("/")[1]) in self.deleted_accounts:
                return 404, {}, {"message": "Not Found", "error": 404}
            return 200, {}, {"kind": "t2", "data": {"name": name}}
        if path == "api/info":
            names = fields["id"].split(",")
            things = [*self.comments, *self.posts.values()]
            return 200, {}, _listing([thing for thing in things if thing["name"] in names])
        return self._comments(path.split("/")[1].lower().split("+"), fields)

    def _comments(self, names, fields):
        readable = [name for name in names if name not in self.closed_subreddits]
        if not readable:
            return self.closed_subreddits[names[0]], {}, {"reason": "private"}
        listed = [c for c in self.comments if "all" in names or c["subreddit"].lower() in readable]
        listed = listed[::-1][: self.listing_depth]
        start = [c["name"] for c in listed].index(fields["after"]) + 1 if "after" in fields else 0
        end = start + min(100, int(fields["limit"]))
        return (
            200,
            {},
            _listing(listed[start:end], listed[end - 1]["name"] if listed[end:] else None),
        )


def _listing(things, after=None):
    children = [{"kind": thing["name"][:2], "data": thing} for thing in things]
    return {"kind": "Listing", "data": {"after": after, "before": None, "children": children}}
