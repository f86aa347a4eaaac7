"""The Grafana dashboard, and how Grafana finds it."""
