"""The classifier. It knows nothing of Kafka, JSON, files or clocks."""
