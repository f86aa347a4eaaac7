"""A stand-in for an OpenAI-compatible chat endpoint, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "an-invented-key"


def by_opening(question):
    """The invented comments' sarcasm shows in their first words."""
    sarcastic = question["comment"].startswith(("Yeah", "Oh", "Well", "Wow", "Because", "Lovely"))
    return {"grade": 4 * sarcastic, "hostile": "you" in question["comment"].split()}


class LoopbackLlm:
    def __init__(self, answer=by_opening):
        self.answer = answer
        self.requests, self.questions = [], []
        self.failures = []  # (status, headers) for the next requests.
        self.reply = lambda request: None  # Gives (status, JSON) in place of the usual reply.
        self.running = self.most_running = 0
        outer, counting = self, threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                with counting:
                    outer.requests.append(f"{self.headers}{body}")
                    failure = outer.failures and outer.failures.pop(0)
                    outer.running += 1
                    outer.most_running = max(outer.most_running, outer.running)
                status, headers = failure or (200, {})
                reply = {"error": {"message": f"Not with {self.headers['Authorization']}"}}
                if not failure and (special := outer.reply(json.loads(body))):
                    status, reply = special
                elif not failure:
                    outer.questions.append(
                        question := json.loads(json.loads(body)["messages"][1]["content"])
                    )
                    said = outer.answer(question)
                    content = json.dumps(said) if isinstance(said, dict) else said
                    reply = {"choices": [{"message": {"role": "assistant", "content": content}}]}
                with counting:
                    outer.running -= 1
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.block_on_close = False
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.settings = {"llm_url": self.url, "llm_model": "stand-in", "llm_api_key": KEY}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
