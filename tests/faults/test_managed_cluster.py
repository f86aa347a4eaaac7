"""A broker that wants TLS and SASL, and lets us create no topic."""

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

RIGHTS = {
    ResourceType.TOPIC: [ACLOperation.READ, ACLOperation.WRITE, ACLOperation.DESCRIBE_CONFIGS],
    ResourceType.GROUP: [ACLOperation.READ],
    ResourceType.TRANSACTIONAL_ID: [ACLOperation.WRITE],
}


@pytest.fixture(autouse=True)
def guarded(topics, environment):
    server = topics.server
    environment(
        kafka_brokers=server.guarded_brokers,
        kafka_security_protocol="sasl_ssl",
        kafka_ssl_cafile=server.authority,
        kafka_sasl_username=server.user,
        kafka_sasl_password=server.password,
    )
    rules = [
        ACL(
            f"User:{server.user}",
            "*",
            operation,
            ACLPermissionType.ALLOW,
            ResourcePattern(kind, topics.group, ACLResourcePatternType.PREFIXED),
        )
        for kind, operations in RIGHTS.items()
        for operation in operations
    ]
    with topics.admin() as admin:
        admin.create_acls(rules)


def test_it_works_with_the_rights_that_the_docs_list(ledger, services, deadpan):
    ledger.feed(200)
    worker = services.start("work")
    ledger.check()
    assert ledger.topics.server.password not in worker.log
    assert {row["check"]: row["state"] for row in deadpan("status").rows}["kafka"] == "ok"


@pytest.mark.parametrize("may_try", ["true", "false"])
def test_missing_topics_are_named(topics, deadpan, environment, may_try):
    environment(kafka_create_topics=may_try)
    error = deadpan("work", status=1).err.splitlines()[-1]
    assert all(name in error for name in topics.names)


def test_a_wrong_password_is_named_and_not_shown(deadpan, environment):
    environment(kafka_sasl_password="not-the-password")
    error = deadpan("work", status=1).err
    assert "refused our login" in error and "not-the-password" not in error


def test_an_unknown_authority_is_named(deadpan, environment):
    environment(kafka_ssl_cafile="")
    assert "DEADPAN_KAFKA_SSL_CAFILE" in deadpan("dead-letters", "list", status=1).err
