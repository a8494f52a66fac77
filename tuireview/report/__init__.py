"""A comparison as text, JSON, Markdown, JUnit or HTML."""
