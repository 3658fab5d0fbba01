"""A broker with TLS, SASL and ACLs.

| Listener | Protocol | Logs in as |
|---|---|---|
| CLIENT | PLAINTEXT | a super user, for setting up |
| TLS | SSL | a super user |
| MTLS | SSL, with a client certificate | a super user |
| MISNAMED | SSL, with a certificate for another host | a super user |
| SASL | SASL_SSL | `admin`, a super user, or one made by `Secured.user` |
"""

import time
import uuid
from contextlib import contextmanager

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

PASSWORD = "sasl-s3cret"
_LISTENERS = {"TLS": "SSL", "MTLS": "SSL", "MISNAMED": "SSL", "SASL": "SASL_SSL"}
_SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")


class Secured:
    def __init__(self, cluster, certificates):
        self.cluster = cluster
        self.certificates = certificates
        self.admin = AdminClient({"bootstrap.servers": cluster.bootstrap})

    def section(self, listener, properties=None):
        """A config's [kafka] table for a listener, with the broker's authority trusted."""
        trust = {
            "security.protocol": _LISTENERS[listener],
            "ssl.ca.location": str(self.certificates / "ca.pem"),
        }
        return {
            "bootstrap_servers": self.cluster.address(listener),
            "properties": trust | (properties or {}),
        }

    def login(self, user="admin", password=PASSWORD, mechanism="SCRAM-SHA-256"):
        properties = {"sasl.mechanism": mechanism, "sasl.username": user, "sasl.password": password}
        return self.section("SASL", properties)

    def user(self, *acls, prefix="user"):
        """The [kafka] table of a new user who has just these rights.

        Each is like `("topic", "orders", "read", "write")`. The kinds are topic, group,
        transactional_id and broker (the cluster). A name that ends in * is a prefix.
        """
        name = f"{prefix}-{uuid.uuid4().hex[:8]}"
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096)
        upsertion = UserScramCredentialUpsertion(name, scram, PASSWORD.encode())
        self.admin.alter_user_scram_credentials([upsertion])[name].result()
        # A broker applies changes in order, so once it has the ACLs it has the user too.
        self.grant(name, ("group", name, "describe"), *acls)
        return self.login(name)

    def grant(self, user, *acls):
        principal = f"User:{user}"
        bindings = [
            AclBinding(
                kind,
                name.removesuffix("*"),
                "prefixed" if name.endswith("*") else "literal",
                principal,
                "*",
                operation,
                "allow",
            )
            for kind, name, *operations in acls
            for operation in operations
        ]
        for future in self.admin.create_acls(bindings).values():
            future.result()
        of_user = AclBindingFilter("any", None, "any", principal, None, "any", "any")
        while not set(bindings) <= set(self.admin.describe_acls(of_user).result()):
            time.sleep(0.02)


@contextmanager
def secured_broker(new_cluster, certificates):
    users = [f"--add-scram={scram}=[name=admin,password={PASSWORD}]" for scram in _SCRAM]
    properties = tls_properties(certificates) | _sasl()
    properties["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
    properties["super.users"] = "User:ANONYMOUS;User:admin;User:CN=client"
    with new_cluster(properties=properties, listeners=_LISTENERS, format_args=users) as cluster:
        secured = Secured(cluster, certificates)
        with secured.admin:
            yield secured


def tls_properties(folder):
    def key_store(name):
        store = folder / f"{name}.store"
        store.write_text("".join((folder / f"{name}.{end}").read_text() for end in ("key", "pem")))
        return store

    return {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": key_store("broker"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.mtls.ssl.client.auth": "required",
        "listener.name.misnamed.ssl.keystore.location": key_store("elsewhere"),
    }


def _sasl():
    modules = dict.fromkeys(_SCRAM, "scram.ScramLoginModule required")
    modules["PLAIN"] = f'plain.PlainLoginModule required user_admin="{PASSWORD}"'
    modules["OAUTHBEARER"] = (
        'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"'
    )
    return {"listener.name.sasl.sasl.enabled.mechanisms": ",".join(modules)} | {
        f"listener.name.sasl.{mechanism.lower()}.sasl.jaas.config": (
            f"org.apache.kafka.common.security.{module};"
        )
        for mechanism, module in modules.items()
    }
