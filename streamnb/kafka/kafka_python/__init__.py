"""The `Adapter` on kafka-python.

Its consumer and producer do the work, but their outermost calls can hang, lose a join or refuse a
valid record, so this package drives them one layer down. Each such place says why, and has a test.
"""

from streamnb.kafka.kafka_python.adapter import KafkaPythonAdapter

__all__ = ["KafkaPythonAdapter"]
