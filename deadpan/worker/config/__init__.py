"""Settings, policies, and making a `Detector` from them."""
