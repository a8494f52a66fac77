"""Ways to make traces: the recorder and its pytest plugin, probes, replay and the proxy."""
