"""What goes in and comes out: comments, verdicts and dead letters. No torch, SQL or Kafka."""
