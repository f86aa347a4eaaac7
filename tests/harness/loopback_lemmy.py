"""As much of the API of Lemmy 0.19, Lemmy 1.0 or PieFed as deadpan uses, on loopback."""

import gzip
import json
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.harness.published_types import published_types

SOFTWARE = {
    "lemmy-0.19": ("/api/v3", "lemmy-js-client@0.19.9"),
    "lemmy-1.0": ("/api/v4", "lemmy-js-client@1.0.0-beta.2"),
    "piefed": ("/api/alpha", "threadiverse@0.19.0"),
}
PASSWORD = "an-invented-password"
COMMUNITIES = {"games": 1, "soup": 2, "faraway": 3}
# PieFed has no codes. test_piefed.py holds these words against a recording.
_PIEFED_SAYS = {
    "api_is_off": "400 Bad Request: The browser (or proxy) sent a request that this server could "
    "not understand.",
    "couldnt_get_comments": "(psycopg2.OperationalError)",
    "couldnt_find_community": "error - unknown community. Please wait a sec and try again.",
    "couldnt_find_comment": "'NoneType' object has no attribute 'community_id'",
    "couldnt_find_object": "No object found.",
    "couldnt_create_report": "No row was found when one was required",
    "old_token": "Signature verification failed",
    "malformed_token": "Not enough segments",
}
_PIEFED_LIST_FIELDS = {"limit", "page", "sort", "type_", "community_id"}


def settings_for(*instances):
    return {
        "lemmy_urls": ",".join(f"{instance.host}={instance.url}" for instance in instances),
        "lemmy_poll_interval": "0.1s",
        "lemmy_request_gap": "0.001s",
        "lemmy_deletion_check_interval": "0.2s",
        "lemmy_account": f"bot@{instances[0].host}",
        "lemmy_password": PASSWORD,
    }


class LoopbackLemmy:
    def __init__(self, software, host="lemmy.example"):
        self.software, self.host = software, host
        self._root, package = SOFTWARE[software]
        self._types = published_types(package)
        self.comments, self.reports, self.requests = {}, [], []
        self.failures = []  # (status, headers, body) for the next requests, or a function to call.
        self.report_failures = []
        self.down = self.loses_comments = self.private = False
        self.database_is_down = self.api_is_off = self.hidden = False
        self.token = "an.invented.token"
        self.communities = dict(COMMUNITIES)
        self.traits = {}  # More fields of a community, by its name.
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                outer.requests.append(url.path)
                posted = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                fields = json.loads(posted) if posted else dict(parse_qsl(url.query))
                failures = outer.failures or (url.path.endswith("report") and outer.report_failures)
                if outer.down:
                    answer = 502, {}, b"<title>Bad Gateway</title>"
                elif not failures:
                    answer = outer._answer(url.path, fields, self.headers["Authorization"])
                elif callable(answer := failures.pop(0)):
                    return answer(self)
                status, headers, body = answer
                kind = "application/json" if isinstance(body, dict) else "text/html; charset=utf-8"
                headers = {"Content-Type": kind} | headers
                if isinstance(body, dict):
                    body = gzip.compress(json.dumps(body).encode(), 1)
                    headers = headers | {"Content-Encoding": "gzip"}
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                return self.wfile.write(body)

            do_POST = do_GET  # noqa: N815

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.block_on_close = False
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def write(self, body, *, parent=None, age=0, **fields):
        """Returns the comment's number. Its ap_id is on another host, unless one is given."""
        number = len(self.comments) + 100
        self.comments = self.comments | {
            number: {
                "body": body,
                "path": f"{self.comments[parent]['path'] if parent else 0}.{number}",
                "published": time.time() - age,
                "ap_id": f"https://far.example/comment/{self.host}-{number}",
                "author": "Ann",
                "community": "games",
                "title": "[Serious] Best opening?",
                **dict.fromkeys(("bot", "deleted", "removed", "unlisted", "purged"), False),
                **fields,
            }
        }
        return number

    def ap_id(self, number):
        return self.comments[number]["ap_id"]

    def slow_down(self):
        """Lemmy 0.19 says so with status 400 in some releases."""
        if self.software == "piefed":
            return 429, {}, b"<!doctype html>"
        code = "rate_limit_error" if self.software == "lemmy-0.19" else "too_many_requests"
        return 400 if self.software == "lemmy-0.19" else 429, {"Retry-After": 1}, {"error": code}

    def _answer(self, path, fields, authorization):
        route = path.removeprefix(self._root)
        login = "/account/auth/login" if self.software == "lemmy-1.0" else "/user/login"
        present = {n: c for n, c in self.comments.items() if not (c["purged"] or self.private)}
        if self.api_is_off and route != path:
            return self._error("api_is_off")
        if self.database_is_down and route != path:
            return self._error("couldnt_get_comments")
        if self.software == "piefed" and authorization not in (None, f"Bearer {self.token}"):
            return self._error("old_token" if authorization.count(".") == 2 else "malformed_token")
        if route == "/site":
            site = {"site": {self._actor_field: f"https://{self.host}/"}}
            given = site if self.software == "piefed" else {"site_view": site}
            assert self._actor_field in self._types.fields("Site")
            return 200, {}, given
        if self.hidden and authorization != f"Bearer {self.token}":
            present = {}
        if route == "/comment/list":
            return 200, {}, self._list(fields, present)
        if route == "/community":
            name, _, host = fields["name"].partition("@")
            if host != self.host or name not in self.communities or self.private:
                return self._error("couldnt_find_community")
            view = {"community": self._community(name)}
            count = sum(comment["community"] == name for comment in self.comments.values())
            if self.software == "lemmy-1.0":
                view["community"]["comments"] = count
            else:
                view["counts"] = {
                    "post_reply_count" if self.software == "piefed" else "comments": count
                }
            return 200, {}, self._types.make("GetCommunityResponse", {"community_view": view})
        if route == "/comment":
            if int(fields["id"]) not in present or self.loses_comments:
                return self._error("couldnt_find_comment")
            kind = "GetCommentResponse" if self.software == "piefed" else "CommentResponse"
            return 200, {}, self._types.make(kind, {"comment_view": self._view(int(fields["id"]))})
        if route == "/resolve_object":
            found = [n for n, comment in present.items() if comment["ap_id"] == fields["q"]]
            if not found or (self.software == "piefed" and present[found[0]]["deleted"]):
                return self._error("couldnt_find_object")
            if self.software == "lemmy-1.0":
                view = {"type_": "comment", **self._view(found[0])}
                return 200, {}, self._types.make("ResolveObjectView", view)
            return (
                200,
                {},
                self._types.make("ResolveObjectResponse", {"comment": self._view(found[0])}),
            )
        if route == login:
            self._check("UserLoginRequest" if self.software == "piefed" else "Login", fields)
            if fields["password"] != PASSWORD:
                if self.software == "piefed":
                    return self._error("incorrect_login")
                return 401, {}, {"error": "incorrect_login"}
            return 200, {}, {"jwt": self.token}
        if route == "/comment/report":
            if authorization != f"Bearer {self.token}":
                return 400, {}, {"error": "incorrect_login"}
            if fields["comment_id"] not in present:
                return self._error("couldnt_create_report")
            kind = "ReportCommentRequest" if self.software == "piefed" else "CreateCommentReport"
            self.reports.append(self._check(kind, fields))
            return 200, {}, {"comment_report_view": {}}
        return 404, {}, b"<title>Not found</title>"

    def _check(self, kind, fields):
        assert self._types.make(kind, fields) == fields
        return fields

    def _error(self, code):
        if self.software == "piefed":
            status = "Not found" if code == "couldnt_create_report" else "Bad Request"
            return 400, {}, {"code": 400, "message": _PIEFED_SAYS.get(code, code), "status": status}
        return (
            (400, {}, {"error": code})
            if self.software == "lemmy-0.19"
            else (404, {}, {"error": "not_found"})
        )

    def _list(self, fields, present):
        numbers = {
            name: int(fields[name]) for name in ("limit", "page", "community_id") if name in fields
        }
        if self.software == "piefed":
            assert fields.keys() <= _PIEFED_LIST_FIELDS
        else:
            self._check("GetComments", fields | numbers)
        assert numbers["limit"] <= 50
        local_only = fields.get("type_", "").lower() == "local"
        listed = [
            number
            for number, c in sorted(present.items(), key=lambda item: -item[1]["published"])
            if not c["unlisted"] and not (local_only and c["community"] == "faraway")
            if numbers.get("community_id") in (None, self.communities[c["community"]])
        ]
        page = (
            int(fields.get("page_cursor", "P1")[1:])
            if "page_cursor" in fields
            else numbers.get("page", 1)
        )
        start, end = (page - 1) * numbers["limit"], page * numbers["limit"]
        views = [self._view(number) for number in listed[start:end]]
        if self.software == "lemmy-0.19":
            return self._types.make("GetCommentsResponse", {"comments": views})
        if self.software == "piefed":
            more = {"next_page": str(page + 1) if listed[end:] else None}
            return self._types.make("ListCommentsResponse", {"comments": views}) | more
        items = [self._types.make("CommentView", view) for view in views]
        more = {"next_page": f"P{page + 1}"} if listed[end:] else {}
        return self._types.make("PagedResponse", {"items": items, **more})

    def _view(self, number):
        comment, piefed = self.comments[number], self.software == "piefed"
        written = (
            datetime.fromtimestamp(comment["published"], UTC).isoformat().replace("+00:00", "Z")
        )
        updated = "updated_at" if self.software == "lemmy-1.0" else "updated"
        return {
            "comment": {
                "id": number,
                **({updated: comment["edited"]} if "edited" in comment else {}),
                "body" if piefed else "content": ""
                if comment["deleted"] or comment["removed"]
                else comment["body"],
                "published_at" if self.software == "lemmy-1.0" else "published": written,
                **{name: comment[name] for name in ("ap_id", "path", "deleted", "removed")},
                "distinguished": comment.get("distinguished", False),
            },
            "creator": {
                "user_name" if piefed else "name": comment["author"],
                "bot" if piefed else "bot_account": comment["bot"],
                "deleted": comment.get("account_deleted", False),
                self._actor_field: f"https://far.example/u/{comment['author']}",
            },
            "post": {
                "title" if piefed else "name": comment["title"],
                "ap_id": f"https://{self.host}/post/1",
            },
            "community": self._community(comment["community"]),
        }

    def _community(self, name):
        host = "far.example" if name == "faraway" else self.host
        address = {self._actor_field: f"https://{host}/c/{name}"}
        shown = {"local": host == self.host, "nsfw": self.hidden} | self.traits.get(name, {})
        return {"id": self.communities[name], "name": name, **shown, **address}

    @property
    def _actor_field(self):
        return "ap_id" if self.software == "lemmy-1.0" else "actor_id"
