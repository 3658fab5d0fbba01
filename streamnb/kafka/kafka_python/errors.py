"""Turn what kafka-python raises into `Transient` or `Fatal`."""

import re
import ssl

from kafka import errors

from streamnb.errors import Fatal, Transient
from streamnb.kafka.client import OutOfRange, Partition
from streamnb.kafka.properties.tokens import NEW_PRINCIPAL

_CREDENTIALS = "Check sasl.mechanism and the credentials in [kafka.properties]."
_TOO_LARGE = "Raise the topic's max.message.bytes."
_TOO_OLD = "The broker is too old, or this port is not one for clients."
_CLOCK = "Check this machine's clock, and the topic's message.timestamp.* limits."
_TOPIC = "Create the topic by hand, with settings that the cluster accepts."
_RECORD = "Check the topic's settings: a compacted one, for instance, takes only keyed records."

# By name, since the producer passes some errors on only as text inside another.
_ADVICE = {
    "TopicAuthorizationFailedError": "Grant {operation} on the topic.",
    "GroupAuthorizationFailedError": "Grant Read on group {group!r}.",
    "TransactionalIdAuthorizationFailedError": "Grant Write on the transactional id.",
    "ClusterAuthorizationFailedError": "Grant {operation} on the topic.",  # it has it on none
    "SaslAuthenticationFailedError": _CREDENTIALS,
    "UnsupportedSaslMechanismError": _CREDENTIALS,
    "IllegalSaslStateError": "This listener does not use SASL. Check security.protocol.",
    "MessageSizeTooLargeError": _TOO_LARGE,
    "RecordListTooLargeError": _TOO_LARGE,
    "InvalidRecordError": _RECORD,
    "InvalidTimestampError": _CLOCK,
    "InvalidTopicError": _TOPIC,
    "InvalidPartitionsError": _TOPIC,
    "InvalidReplicationFactorError": _TOPIC,
    "InvalidConfigurationError": _TOPIC,
    "PolicyViolationError": "The cluster's or the topic's policy forbids it.",
    "InvalidSessionTimeoutError": "Set session.timeout.ms within the broker's limits.",
    "InvalidTransactionTimeoutError": "Set transaction.timeout.ms within the broker's limit.",
    "InconsistentGroupProtocolError": "Another program uses group {group!r}. Choose another name.",
    "GroupMaxSizeReachedError": "Run fewer workers, or raise the broker's group.max.size.",
    "OffsetMetadataTooLargeError": "Raise the broker's offset.metadata.max.bytes.",
    "KafkaConfigurationError": "Check [kafka.properties].",
    "UnsupportedCodecError": "Install kafka-python with its lz4, snappy and zstd extras.",
    "UnsupportedVersionError": _TOO_OLD,
    "IncompatibleBrokerVersion": _TOO_OLD,
}


def check(code: int, detail: object) -> None:
    """Raise the error for which a response's code stands, if any."""
    if code:
        raise errors.for_code(code)(detail)


def translate(error: BaseException, action: str, operation: str, group: str) -> Fatal | Transient:
    """`action` completes "Could not ...", and `operation` is the ACL that it needs on a topic."""
    if isinstance(error, Fatal | Transient):
        return error
    if isinstance(error, errors.OffsetOutOfRangeError | errors.LogTruncationError):
        return OutOfRange(f"Could not {action}: {_out_of_range(error)}")
    if tls := _tls_refusal(error):
        return Fatal(
            f"Could not {action}: the TLS handshake failed: {tls}. Check security.protocol and "
            "the ssl.* settings in [kafka.properties]."
        )
    # Only the library's own errors are known to quote neither a secret nor a record.
    cause = str(error) if isinstance(error, errors.KafkaError | OSError) else type(error).__name__
    cause = re.sub(r"\[Error \d+\] |: None$|\.$", "", cause)
    message = f"Could not {action}: {cause}."
    for name, advice in _ADVICE.items():
        if name in cause and NEW_PRINCIPAL not in cause:
            return Fatal(f"{message} {advice.format(operation=operation, group=group)}")
    return Transient(message)


def _out_of_range(error: Exception) -> str:
    if isinstance(error, errors.LogTruncationError):
        return "the log was truncated below what had been read."
    [(partition, offset)] = error.args[0].items()
    return f"offset {offset} is out of range in {Partition(*partition)}."


def _tls_refusal(error: BaseException) -> str | None:
    """Why one side turned the other down. A connection that merely broke is no refusal."""
    for cause in (error, error.__context__, *error.args):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"the broker's certificate is not trusted ({cause.verify_message.rstrip('.')})"
        reason = getattr(cause, "reason", None) if isinstance(cause, ssl.SSLError) else None
        if reason and ("ALERT" in reason or "VERSION" in reason):
            return str(reason).lower().replace("_", " ")
    return None
