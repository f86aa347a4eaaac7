"""What Kafka's errors mean for us: an outage to wait out, or a mistake for the operator to fix."""

import logging

from kafka import errors

from deadpan.errors import Outage, UserError

_RIGHTS = "grant the rights that docs/operations.md lists"
_SESSION = "set DEADPAN_KAFKA_SESSION_TIMEOUT within the broker's limits"
_VERSION = "use a broker that has transactions, as docs/operations.md describes"
_SIZE = "let our topics take messages of DEADPAN_KAFKA_MAX_MESSAGE_BYTES, or lower that"
_TOPICS = "create the topics yourself, as docs/operations.md describes"
# Trying again would never help with these.
_FIXES: dict[type[Exception], str] = {
    errors.AuthorizationError: _RIGHTS,
    errors.SaslAuthenticationFailedError: _RIGHTS,
    errors.UnsupportedSaslMechanismError: "check DEADPAN_KAFKA_SASL_MECHANISM",
    errors.InvalidReplicationFactorError: (
        "set DEADPAN_KAFKA_REPLICATION_FACTOR to no more than the number of brokers"
    ),
    errors.InvalidPartitionsError: "lower DEADPAN_KAFKA_PARTITIONS",
    errors.InvalidConfigurationError: _TOPICS,
    errors.InvalidTopicError: "check the topics' names",
    errors.InvalidRecordError: "check that no topic of ours is compacted, or validates messages",
    errors.UnsupportedCompressionTypeError: "set DEADPAN_KAFKA_COMPRESSION to gzip or none",
    errors.UnsupportedCodecError: "install deadpan again, with all that it depends on",
    errors.UnsupportedVersionError: _VERSION,
    errors.UnsupportedForMessageFormatError: _VERSION,
    errors.InvalidSessionTimeoutError: _SESSION,
    errors.InvalidTransactionTimeoutError: _SESSION,
    errors.MessageSizeTooLargeError: _SIZE,
    errors.RecordListTooLargeError: _SIZE,
    errors.InvalidGroupIdError: "check DEADPAN_KAFKA_GROUP_ID",
    errors.InconsistentGroupProtocolError: "give us a DEADPAN_KAFKA_GROUP_ID of our own",
    errors.KafkaConfigurationError: "check the DEADPAN_KAFKA_* settings",
}


def explain(error: Exception, brokers: str) -> UserError | Outage:
    # In a transaction, kafka-python raises a plain KafkaError that only names the real one.
    named = str(error) if type(error) is errors.KafkaError else ""
    for kind, fix in _FIXES.items():
        if isinstance(error, kind) or kind.__name__ in named:
            return UserError(f"Kafka refused us ({str(error)[:300]}): {fix}.")
    return Outage(f"Kafka at {brokers} failed: {error}.")


class BootstrapLog(logging.Handler):
    """kafka-python times out alike on a wrong password and a dead broker; only its log differs."""

    _LOGGER = logging.getLogger("kafka.net.manager")

    def __enter__(self) -> "BootstrapLog":
        self._causes: dict[str, None] = {}
        self._LOGGER.setLevel(logging.WARNING)
        self._LOGGER.addHandler(self)
        return self

    def __exit__(self, *exception: object) -> None:
        self._LOGGER.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        for detail in record.args or ():
            if isinstance(detail, Exception) and not isinstance(detail, errors.KafkaTimeoutError):
                self._causes[str(detail)] = None

    def explain(self, brokers: str) -> Exception:
        # All of them: a broker that refuses us also hangs up, and either may be noticed first.
        cause = "; ".join(self._causes) or "no answer"
        if "Sasl" in cause:
            return UserError(
                f"Kafka at {brokers} refused our login ({cause}): check "
                "DEADPAN_KAFKA_SASL_USERNAME, DEADPAN_KAFKA_SASL_PASSWORD and the mechanism."
            )
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return UserError(
                f"Can't trust the certificate of {brokers} ({cause}): check "
                "DEADPAN_KAFKA_SSL_CAFILE and the broker's name."
            )
        return Outage(f"Can't reach Kafka at {brokers}: {cause}.")
