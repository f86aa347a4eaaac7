"""All that talks to the outside: commands, files, Reddit, Kafka, the database and metrics."""
