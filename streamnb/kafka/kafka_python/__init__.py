"""The client interface on kafka-python.

Its consumer and producer do the work, but their outermost calls can hang, lose a join or refuse a
valid record, so this package drives them one layer down. Each such place says why, and has a test.
"""

from streamnb.kafka.kafka_python.client import KafkaPythonClient

__all__ = ["KafkaPythonClient"]
