"""Kafka as a source and a sink, through kafka-python."""
