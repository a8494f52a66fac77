"""Logs that belong to other tools: read, never written."""
