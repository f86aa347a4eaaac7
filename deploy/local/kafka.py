"""Apache Kafka on loopback: one node, in KRaft mode.

Beside its open port it has one like a managed cluster's, with TLS, SASL and access rules.
A third tells its clients to come back by `proxy_port`, where a test can put a proxy.
"""

import hashlib
import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import trustme
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from deploy.local.programs import CACHE, FETCHING, from_conda, program
from deploy.local.server import Server, free_port

_POM = Path(__file__).with_name("pom.xml")
_OLDEST_JAVA = 17


class Kafka(Server):
    user = "tenant"

    def prepare(self) -> None:
        java = _java()
        self._java = [java, "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self._java += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{_jars(java)}/*"]
        self.brokers = f"127.0.0.1:{self.port}"
        self.guarded_brokers = f"127.0.0.1:{free_port()}"
        self.proxy_port, self.proxied_port = free_port(), free_port()
        self.password = secrets.token_hex(12)
        self.authority = self.folder / "authority.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        certificate = authority.issue_cert("127.0.0.1")
        key = _as_pkcs8(certificate.private_key_pem.bytes())
        (self.folder / "broker.pem").write_bytes(key + certificate.cert_chain_pems[0].bytes())

        lines = (f"{name}={value}\n" for name, value in self._properties().items())
        (self.folder / "server.properties").write_text("".join(lines))
        cluster = ("--cluster-id", "ZGVhZHBhbi1sb2NhbC0wMQ", "--config", "server.properties")
        self.run(*self._java, "kafka.tools.StorageTool", "format", *cluster)

    def command(self) -> Sequence[str | Path]:
        return [*self._java, "kafka.Kafka", "server.properties"]

    def answers(self) -> bool:
        try:
            KafkaAdminClient(bootstrap_servers=self.brokers, bootstrap_timeout_ms=1000).close()
        except KafkaError:
            return False
        return True

    def _properties(self) -> dict[str, object]:
        controller = f"127.0.0.1:{free_port()}"
        ours = f"OPEN://{self.brokers},GUARDED://{self.guarded_brokers},PROXIED://127.0.0.1"
        login = f"org.apache.kafka.common.security.plain.PlainLoginModule required user_{self.user}"
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": "data",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "OPEN",
            "listeners": f"{ours}:{self.proxied_port},CONTROLLER://{controller}",
            "advertised.listeners": f"{ours}:{self.proxy_port}",
            "listener.security.protocol.map": (
                "OPEN:PLAINTEXT,GUARDED:SASL_SSL,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT"
            ),
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.guarded.plain.sasl.jaas.config": f'{login}="{self.password}";',
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "broker.pem",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "log.cleaner.dedupe.buffer.size": 2_000_000,
            "log.index.size.max.bytes": 100_000,
            # Quicker than the defaults to notice what has died.
            "group.initial.rebalance.delay.ms": 0,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
        }


def _as_pkcs8(key: bytes) -> bytes:
    from cryptography.hazmat.primitives import serialization as forms

    loaded = forms.load_pem_private_key(key, password=None)
    return loaded.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())


def _java() -> Path:
    if found := shutil.which("java"):
        said = subprocess.run([found, "-version"], capture_output=True, text=True).stderr
        if (version := re.search(r'version "(\d+)', said)) and int(version[1]) >= _OLDEST_JAVA:
            return Path(found)
    return from_conda("java", "openjdk=21")


@FETCHING
def _jars(java: Path) -> Path:
    jars = CACHE / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:8]}"
    if not (jars / "complete").exists():
        print(f"Fetching Apache Kafka into {jars}.", flush=True)
        copy = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        subprocess.run(
            [program("mvn", "maven"), "-B", "-q", "-f", _POM, copy, f"-DoutputDirectory={jars}"],
            env=os.environ | {"JAVA_HOME": str(java.resolve().parents[1])},
            check=True,
        )
        (jars / "complete").touch()
    return jars
