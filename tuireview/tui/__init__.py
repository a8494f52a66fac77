"""The Textual app: shows a workspace and sends it decisions."""

import os

# Textual holds a frame back for up to two periods after the one before, which at its default rate
# is longer than a verdict takes. Nothing is animated here, so a higher rate draws no more often.
os.environ.setdefault("TEXTUAL_FPS", "500")
