"""Avro, Protobuf, Schema Registry and Debezium, as plain JSON."""
