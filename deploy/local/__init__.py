"""Real servers on loopback, without Docker, for the tests and `make stack`."""
