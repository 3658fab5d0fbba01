"""The join on Kafka: its topic, the partitions that a worker owns, and their clock."""
