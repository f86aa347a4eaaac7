"""A TCP proxy on loopback, which does to connections what a bad network does."""

import socket
import struct
import threading
import time
from contextlib import suppress

from deploy.local.server import free_port

_KAFKA_END_TRANSACTION = (26).to_bytes(2)


def is_kafka_commit(chunk):
    return _KAFKA_END_TRANSACTION in (chunk[:2], chunk[4:6]) and b"deadpan" in chunk[:24]


def is_postgres_commit(chunk):
    return b"COMMIT\0" in chunk[:32]


class Link:
    def __init__(self, client, server):
        self.sockets = [end for end in (client, server) if end]
        self.silent = server is None
        self.doomed = False

    def reset(self):
        for end in self.sockets:
            with suppress(OSError):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                end.shutdown(socket.SHUT_RD)  # Wakes our own reader, and sends nothing.
            end.close()


class Proxy:
    def __init__(self, target_port, port=None):
        self.target_port = target_port
        """Where new connections lead. Changing it leaves the old ones alone, as with DNS."""
        self.port = port or free_port()
        self.delay = 0
        self.reply_lost = threading.Event()
        self._swallowing = False
        self._trap = self._cut = None
        self._links = set()
        self._listener = socket.create_server(("127.0.0.1", self.port))

    def __enter__(self):
        _in_background(self._accept)
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.reset()

    def silence(self):
        """The connections that are open now never carry anything again. New ones work."""
        for link in list(self._links):
            link.silent = True

    def black_hole(self):
        """New connections are silent too, until `heal`."""
        self._swallowing = True
        self.silence()

    def heal(self):
        self._swallowing = False

    def reset(self):
        links, self._links = self._links, set()
        for link in list(links):
            link.reset()

    def lose_reply_to(self, matches):
        """The next request that matches gets through, but a reset comes in place of its reply."""
        self.reply_lost.clear()
        self._trap = matches

    def silence_at(self, mark):
        """The next request that holds these bytes gets that far, and then its link is silent."""
        self._cut = mark

    def _accept(self):
        with suppress(OSError):
            while True:
                self._link(self._listener.accept()[0])

    def _link(self, client):
        try:
            server = None if self._swallowing else _connect(self.target_port)
        except OSError:
            Link(client, None).reset()
            return
        link = Link(client, server)
        for end in link.sockets:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._links.add(link)
        _in_background(self._carry, link, client, server, True)
        if server:
            _in_background(self._carry, link, server, client, False)

    def _carry(self, link, source, destination, is_request):
        with suppress(OSError):
            while chunk := source.recv(1 << 18):
                if link.silent:
                    continue
                if is_request and (trap := self._trap) and trap(chunk):
                    link.doomed, self._trap = True, None
                if is_request and (cut := self._cut) and cut in chunk:
                    chunk, link.silent, self._cut = chunk.partition(cut)[0], True, None
                if link.doomed and not is_request:
                    self.reply_lost.set()
                    break
                if self.delay:
                    time.sleep(self.delay)
                destination.sendall(chunk)
        if not link.silent:
            self._links.discard(link)
            link.reset()


def _connect(port):
    return socket.create_connection(("127.0.0.1", port))


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()
