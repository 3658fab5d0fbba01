"""The Kafka service: its loop, its recovery and the model log."""
