"""An online naive Bayes classifier that runs as a Kafka service."""
