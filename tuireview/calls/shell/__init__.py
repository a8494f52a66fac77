"""What a shell command does, as far as its text tells. Nothing here runs one.

`syntax` splits a line into commands, `steps` finds the programs that they really run, and
`programs` knows what each of those does with its arguments.
"""

from tuireview.calls.shell.consequences import FileUse, file_uses, is_irreversible, reach
from tuireview.calls.shell.operation import Operation, classify_patch
from tuireview.calls.shell.steps import classify

__all__ = [
    "FileUse",
    "Operation",
    "classify",
    "classify_patch",
    "file_uses",
    "is_irreversible",
    "reach",
]
