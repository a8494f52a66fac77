"""What the keys do. Each command is a function of the session."""
