"""Settings, policies, and making a `Detector` from them."""

CONFIG_VARIABLE = "DEADPAN_CONFIG"
