"""The `Admin` that both adapters share. It runs on kafka-python's connections.

librdkafka's own admin client can crash the process when the group's coordinator moves
(https://github.com/confluentinc/librdkafka/issues/5040), and confluent-kafka reads past the end of
an offset's note.
"""

from streamnb.kafka.admin.client import AdminClient

__all__ = ["AdminClient"]
