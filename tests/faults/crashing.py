"""`python crashing.py POINT COMMAND…` runs deadpan, and kills it there in its second batch."""

import os
import signal
import sys

from kafka import KafkaProducer

from deadpan.worker.commands.cli import main
from deadpan.worker.commands.output import PrintSink
from deadpan.worker.kafka.sink import KafkaSink
from deadpan.worker.kafka.source import KafkaSource
from deadpan.worker.store import batches
from deadpan.worker.stream import pipeline
from deadpan.worker.stream.file_source import FileSource
from deadpan.worker.stream.live_source import LiveSource

POINTS = {
    "after scoring": [(pipeline.Pipeline, "_score")],
    "inside the database transaction": [(batches, "add_counts")],
    "after the database commit": [(pipeline, "save")],
    "after sending": [(KafkaSink, "send"), (PrintSink, "send")],
    "inside the Kafka transaction": [(KafkaProducer, "send_offsets_to_transaction")],
    "after advancing": [(source, "advance") for source in (KafkaSource, FileSource, LiveSource)],
}


def die_after_second_call(owner, name, number):
    original, calls = getattr(owner, name), []

    def wrapper(*arguments):
        result = original(*arguments)
        calls.append(name)
        if len(calls) == 2:
            os.kill(os.getpid(), number)
        return result

    setattr(owner, name, wrapper)


if __name__ == "__main__":
    for place in POINTS[sys.argv[1]]:
        die_after_second_call(*place, signal.Signals[os.environ.get("CRASH_WITH", "SIGKILL")])
    sys.exit(main(sys.argv[2:]))
