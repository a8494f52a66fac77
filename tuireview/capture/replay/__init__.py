"""Replay: sends each case to a model, and keeps the answers as native runs. No tool is run."""
