"""`make stack`: the demo through local Kafka, Postgres and a worker, until Ctrl-C."""

import logging
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import msgspec
from kafka import KafkaConsumer

from deadpan.messages.parsing import parse_comment
from deadpan.messages.verdict import ScoredComment, Verdict
from deadpan.worker.commands.output import Format, PrintSink
from deadpan.worker.files.comments import read_parsed
from deploy.local.kafka import Kafka
from deploy.local.postgres import Postgres

SAMPLE = Path(__file__).parents[2] / "examples" / "sample.ndjson"
DEADPAN = (sys.executable, "-m", "deadpan")


def main() -> None:
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        print("Starting Kafka and Postgres.", flush=True)
        kafka, postgres = running.enter_context(Kafka()), running.enter_context(Postgres())
        servers = {
            "DEADPAN_KAFKA_BROKERS": kafka.brokers,
            "DEADPAN_DATABASE_URL": postgres.new_database(),
        }
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith("DEADPAN_")
        } | servers
        running.enter_context(_service("work", environment))
        subprocess.run([*DEADPAN, "replay", "--publish", SAMPLE], env=environment, check=True)
        print("\nTo use this stack from another shell:\n")
        print("".join(f"    export {name}={value}\n" for name, value in servers.items()))
        print("Flags follow as they reach deadpan.flags. Ctrl-C stops everything.\n", flush=True)
        _print_flags(kafka.brokers)
    print("Stopped.")


@contextmanager
def _service(command: str, environment: dict[str, str]) -> Iterator[None]:
    with subprocess.Popen([*DEADPAN, command], env=environment, start_new_session=True) as process:
        try:
            yield
        finally:
            process.terminate()
            process.wait()  # After Ctrl-C, leaving the block wouldn't.


def _print_flags(brokers: str) -> None:
    bodies = {comment.id: comment.body for comment in read_parsed(SAMPLE, parse_comment)}
    sink = PrintSink(Format.TABLE)
    consumer = KafkaConsumer(
        "deadpan.flags",
        bootstrap_servers=brokers,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
        metadata_max_age_ms=1000,
    )
    with closing(consumer):
        while True:
            for records in consumer.poll(500).values():
                flags = [msgspec.json.decode(record.value, type=Verdict) for record in records]
                sink.send(
                    [ScoredComment(f, bodies.get(f.comment_id) or f.permalink or "") for f in flags]
                )
                sys.stdout.flush()


if __name__ == "__main__":
    main()
