"""What a shell command does, as far as its text tells. Nothing here runs one.

`syntax` splits a line into commands, `steps` finds the programs that they really run, and
`programs` knows what each of those does with its arguments.
"""

from tuireview.compare.shell.consequences import is_irreversible, reach, removed
from tuireview.compare.shell.failures import reports_failure
from tuireview.compare.shell.operation import Operation, classify_patch
from tuireview.compare.shell.steps import classify

__all__ = [
    "Operation",
    "classify",
    "classify_patch",
    "is_irreversible",
    "reach",
    "removed",
    "reports_failure",
]
