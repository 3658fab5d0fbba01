"""Synthetic tickets, as Confluent's own serializers write them."""

import json
from datetime import UTC, datetime
from decimal import Decimal

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from streamnb.formats.registry.descriptors import descriptors_of
from streamnb.formats.registry.schemas import SchemaFile

FEATURES = {
    "body": "text",
    "amount": "number",
    "channel": "category",
    "user.country": "category",
    "placed": "time",
    "tags": "counts",
    "urgent": "binary",
}
TICKETS = [
    {
        "id": 2**60 + n,
        "body": ["refund, s'il vous plaît", "late parcel", "parcel or refund"][n % 3],
        "amount": [12.5, -0.25, 0, 900][n % 4],
        "channel": ["WEB", "MAIL"][n % 2],
        "user": {"country": ["NA", "FR", "DE"][n % 3]},
        "placed": f"2025-01-0{n + 1}T0{n}:30:00.250000+00:00",
        "tags": {"vip": n + 1},
        "urgent": n % 2 == 0,
        "label": ["BILLING", "SHIPPING"][n % 2] if n < 6 else None,
    }
    for n in range(9)
]

USER_PROTO = 'syntax = "proto3"; package shop; message User { string country = 1; }'
TICKET_PROTO = """
    syntax = "proto3";
    package shop;
    import "user.proto";
    import "confluent/type/decimal.proto";
    import "google/protobuf/struct.proto";
    import "google/protobuf/timestamp.proto";
    import "google/protobuf/wrappers.proto";
    message Extras {
      optional double unset = 1;
      double plain = 2;
      google.protobuf.Int64Value wrapped = 3;
      google.protobuf.Struct free = 4;
      repeated User users = 5;
      bytes blob = 6;
    }
    message Desk {
      enum Channel { WEB = 0; MAIL = 1; }
      enum Team { TEAM_UNSPECIFIED = 0; BILLING = 1; SHIPPING = 2; }
      message Ticket {
        int64 id = 1;
        oneof content { string body = 2; bytes scan = 3; }
        confluent.type.Decimal amount = 4;
        Channel channel = 5;
        User user = 6;
        google.protobuf.Timestamp placed = 7;
        map<string, int32> tags = 8;
        bool urgent = 9;
        Team label = 10;
      }
    }
"""


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "namespace": "shop", "fields": listed}


AVRO_TICKET = record(
    "Ticket",
    id="long",
    body=["null", "string", "long"],
    amount={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    channel={"type": "enum", "name": "Channel", "symbols": ["WEB", "MAIL"]},
    user=["null", "shop.User"],
    placed={"type": "long", "logicalType": "timestamp-micros"},
    tags={"type": "map", "values": "int"},
    urgent="boolean",
    label=["null", "string"],
)


class Producers:
    def __init__(self, url):
        self.client = SchemaRegistryClient({"url": url})
        self._pool = DescriptorPool()
        files = [SchemaFile("user.proto", USER_PROTO), SchemaFile("t.proto", TICKET_PROTO)]
        for descriptor in descriptors_of(files):
            self._pool.Add(descriptor)
        user = Schema(json.dumps(record("User", country="string")), "AVRO")
        self.client.register_schema("user", user)
        self.user = [SchemaReference("shop.User", "user", 1)]

    def avro(self, schema, values, references=(), subject="avro"):
        given = Schema(json.dumps(schema), "AVRO", list(references))
        return self._written(AvroSerializer(self.client, given, conf=self._conf()), values, subject)

    def message(self, name):
        return GetMessageClass(self._pool.FindMessageTypeByName(f"shop.{name}"))

    def protobuf(self, messages):
        serializer = ProtobufSerializer(type(messages[0]), self.client, self._conf())
        return self._written(serializer, messages, "protobuf")

    def avro_tickets(self):
        typed = [
            t | {"amount": Decimal(str(t["amount"])), "placed": datetime.fromisoformat(t["placed"])}
            for t in TICKETS
        ]
        return self.avro(AVRO_TICKET, typed, self.user)

    def protobuf_tickets(self):
        def typed(ticket):
            cents = round(100 * ticket["amount"]).to_bytes(4, signed=True)
            placed = datetime.fromisoformat(ticket["placed"]).astimezone(UTC)
            return ticket | {"amount": {"value": cents, "scale": 2}, "placed": placed}

        return self.protobuf([self.message("Desk.Ticket")(**typed(ticket)) for ticket in TICKETS])

    def protobuf_tickets_by_text(self):
        """Java's serializer registers the `.proto` text, where Python's registers a descriptor."""
        self.client.register_schema("user-text", Schema(USER_PROTO, "PROTOBUF"))
        references = [SchemaReference("user.proto", "user-text", 1)]
        id = self.client.register_schema("text", Schema(TICKET_PROTO, "PROTOBUF", references))
        return [b"\0" + id.to_bytes(4) + value[5:] for value in self.protobuf_tickets()]

    @staticmethod
    def _conf():
        return {"subject.name.strategy.type": "TOPIC"}

    @staticmethod
    def _written(serializer, values, topic):
        return [serializer(value, SerializationContext(topic, "value")) for value in values]
