"""Standard error: plain lines, or JSON for a service that isn't on a terminal."""

import json
import logging
import sys
import unicodedata
from datetime import UTC, datetime


class _Plain(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        return printable(record.message)


class _Json(logging.Formatter):
    """python-json-logger would need a subclass as long as this, to write the same fields."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a progress bar swaps the stream, to keep lines above itself.
        sys.stderr.write(self.format(record) + "\n")
        sys.stderr.flush()


_HANDLER = _StderrHandler()


def set_up_logs(*, service: bool = False) -> None:
    _HANDLER.setFormatter(_Json() if service and not sys.stderr.isatty() else _Plain())
    root = logging.getLogger()
    root.addHandler(_HANDLER)
    root.setLevel(logging.ERROR)
    logging.getLogger("deadpan").setLevel(logging.INFO)
    logging.getLogger("waitress").setLevel(logging.WARNING)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # It logs every retry of its own. What it can't fix reaches us as an error, and we log that.
    kafka = logging.getLogger("kafka")
    kafka.propagate = False
    kafka.handlers = [logging.NullHandler()]


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would obey or that would reorder the text."""
    line = " ".join(text.split())
    if line.isprintable():
        return line
    harmless = "\N{ZERO WIDTH JOINER}"
    return "".join(
        "\N{REPLACEMENT CHARACTER}"
        if unicodedata.category(c) in ("Cc", "Cf", "Cs") and c != harmless
        else c
        for c in line
    )
