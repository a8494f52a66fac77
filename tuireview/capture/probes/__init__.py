"""Probes: fixed inputs to a script, and a fingerprint of each result."""
