"""The Textual app: shows a workspace and sends it decisions."""
