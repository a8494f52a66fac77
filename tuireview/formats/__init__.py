"""Trace formats. Each is one module with `recognise(source)` and `read(source)`.

The golden formats also have `edit(document, edits)`.
"""
