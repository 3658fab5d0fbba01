"""A narrow interface to Kafka, and one adapter for each client library."""
