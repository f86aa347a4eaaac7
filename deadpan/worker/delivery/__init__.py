"""From a flag or an alert to a person: what is sent where, and the loop that sends it."""
