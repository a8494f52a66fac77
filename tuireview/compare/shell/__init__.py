"""What a shell command does, as far as its text tells. Nothing here runs one.

`syntax` splits a line into commands, `steps` finds the programs that they really run, and
`programs` knows what each of those does with its arguments.
"""

from tuireview.compare.shell.consequences import FileUse, file_uses, is_irreversible, reach
from tuireview.compare.shell.failures import reports_failure
from tuireview.compare.shell.operation import Operation, classify_patch
from tuireview.compare.shell.steps import classify

__all__ = [
    "FileUse",
    "Operation",
    "classify",
    "classify_patch",
    "file_uses",
    "is_irreversible",
    "reach",
    "reports_failure",
]
