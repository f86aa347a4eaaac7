"""A newcomer's first run: `init`, the command that it prints, an alert, and its link.

`check.sh` runs it in a new environment, which has no pytest. Reddit and the chat are stand-ins.
"""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote
from urllib.request import Request, urlopen

sys.path.insert(0, str(Path(__file__).parents[1] / "harness"))
import invented
from loopback_chat import LoopbackChat
from loopback_reddit import LoopbackReddit
from waiting import wait_until

QUARREL = [
    "You clearly have no idea what you're talking about, you idiot.",
    "Are you stupid? Learn to read before you reply, moron.",
    "Wow, you really are the dumbest person in this thread.",
    "Shut up, you pathetic clown. Nobody asked you.",
    "You're an embarrassment. Go cry somewhere else, loser.",
    "Keep talking, genius. You only prove how stupid you are.",
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def quarrel():
    for n, body in enumerate(QUARREL):
        fields = {"body": body, "author": ("ann", "bob")[n % 2], "created_utc": int(time.time())}
        yield invented.comment(n, **fields, parent_id=f"t1_c{n - 1}" if n else "t3_p1")


os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ["XDG_DATA_HOME"] = str(Path("data").resolve())
with LoopbackReddit() as reddit, LoopbackChat() as chat:
    settings = reddit.settings | {"metrics_port": "0", "digest_time": "off"}
    printed = subprocess.check_output(
        ["deadpan", "init", "-r", "gardening", "--notify", chat.url, "--port", str(free_port())],
        env=os.environ | {f"DEADPAN_{name.upper()}": value for name, value in settings.items()},
        stdin=subprocess.DEVNULL,
        text=True,
    )
    command = re.search(r"deadpan watch.*", printed)[0]
    token = re.search(r"#token=(\S+)", printed)[1]
    with subprocess.Popen(shlex.split(command), stdout=subprocess.DEVNULL) as watch:
        try:
            reddit.post(list(quarrel()))
            wait_until(lambda: chat.notices or watch.poll() is not None, "there is an alert")
            page, alert = re.search(r"Review: (\S+)#alert=(\S+)", chat.notices[0]).groups()
            assert b"<html" in urlopen(page).read()
            signed_in = {"Authorization": f"Bearer {token}"}
            shown = json.load(urlopen(Request(f"{page}api/alerts", headers=signed_in)))
            [conversation] = shown["items"]
            assert conversation["alert"]["id"] == unquote(alert)
            assert QUARREL[1] in [comment["body"] for comment in conversation["comments"]]
        finally:
            watch.terminate()
    assert watch.returncode == 0
print("The first run gave an alert, and its link opens.")
