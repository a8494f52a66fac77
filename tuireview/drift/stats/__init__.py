"""Tells drift from chance, across the samples and scenarios of a suite."""
