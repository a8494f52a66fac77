"""A project's configuration."""
