"""What runs a command as a service: readiness, stopping, logs and metrics."""
