"""Which properties are accepted, and why the others are not."""

import difflib

CHOICES = {
    "security.protocol": ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
    "sasl.mechanism": ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"),
    "sasl.oauthbearer.method": ("oidc",),
    "ssl.endpoint.identification.algorithm": ("https", "none"),
    "compression.type": ("none", "gzip", "snappy", "lz4", "zstd"),
}
MILLISECONDS = (
    "connections.max.idle.ms",
    "heartbeat.interval.ms",
    "max.poll.interval.ms",
    "metadata.max.age.ms",
    "request.timeout.ms",
    "session.timeout.ms",
    "transaction.timeout.ms",
)
PATHS = ("ssl.ca.location", "ssl.certificate.location", "ssl.key.location")
TEXTS = (
    "client.id",
    "client.rack",
    "sasl.aws.region",
    "sasl.username",
    "sasl.password",
    "sasl.oauthbearer.client.id",
    "sasl.oauthbearer.client.secret",
    "sasl.oauthbearer.extensions",
    "sasl.oauthbearer.scope",
    "sasl.oauthbearer.token.endpoint.url",
    "ssl.key.password",
)
ACCEPTED = (*CHOICES, *MILLISECONDS, *PATHS, *TEXTS)
ALIASES = {"sasl.mechanisms": "sasl.mechanism", "compression.codec": "compression.type"}

# The values that streamnb sets itself, and what any other would do.
FIXED = {
    "acks": (("all", "-1"), "a write that not every replica has can be lost"),
    "allow.auto.create.topics": (("false",), "a deleted topic would come back empty, unnoticed"),
    "enable.auto.commit": (("false",), "offsets must be committed with the predictions"),
    "enable.idempotence": (("true",), "a retried write could be stored twice"),
    "isolation.level": (("read_committed",), "aborted records would be learned"),
}

_PEM = (
    "Java key stores are not supported; export them as PEM files, and name those in "
    "ssl.ca.location, ssl.certificate.location and ssl.key.location"
)
_UNSUPPORTED = {  # by prefix
    "auto.offset.reset": "refused, since a reset skips or repeats events; a new group starts at "
    "the earliest offset",
    "bootstrap.servers": "set bootstrap_servers under [kafka] instead",
    "group.id": "the group is the config's `name`; set that instead",
    "group.instance.id": "refused, since a static member can miss new partitions",
    "group.protocol": "refused, since all workers must use the same one on either client",
    "partition.assignment.strategy": "refused, since all workers must use the same one",
    "partitioner": "refused, since an event and its late label must meet in one partition",
    "sasl.jaas.config": "JAAS is for Java; set sasl.username and sasl.password instead",
    "sasl.kerberos": "Kerberos is not supported; use PLAIN, SCRAM, OAUTHBEARER or mutual TLS",
    "ssl.keystore": _PEM,
    "ssl.truststore": _PEM,
    "transactional.id": "refused, since workers that share one fence each other; each keeps its "
    "own in its state folder",
}


def why_not(name: str) -> str:
    """What to tell someone who set a property that is not accepted."""
    for prefix, reason in _UNSUPPORTED.items():
        if name.startswith(prefix):
            return reason
    (nearest,) = difflib.get_close_matches(name, ACCEPTED, n=1, cutoff=0)
    return f"unknown property; the nearest known one is {nearest!r}"
