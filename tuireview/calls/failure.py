"""Whether a call failed: it has an error, or it runs tests and its output says that they failed."""

import re

from tuireview.model import Call, Role

TESTS_FAILED = "the tests did not pass"

_FAILED = (
    r"(?m)\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:FAILED|FAIL|ERROR|--- FAIL)\b"
    r"|^Traceback \(most recent|No module named|command not found|^\w*Error\b|no tests ran"
    r"|\b(?:Failures|Errors|Failed|failed[\"']): +[1-9]|BUILD FAIL|^error: could not compile"
    r"|^. fail [1-9]"
)
_PASSED = r"(?m)\b[1-9]\d* pass(?:ed|ing)\b|^OK\b|^ok\s|BUILD SUCCESS"
_PART_FAILED = r"(?m)^(?:FAIL\t|test result: FAILED| ?Test (?:Suites:|Files) +[1-9]\d* failed)"
"""Go, Cargo, Jest and Vitest sum up in several lines, so a pass can follow one that failed."""
_SIGNS = ("fail", "error", "traceback", "no module", "not found", "no tests")
"""Every failure above has one of these. Most outputs have none, and are quick to pass over."""
_COLOUR = r"(?:\x1b|\\x1b|\\u001b)\[[\d;]*m"


def failure(call: Call, role: Role) -> str | None:
    """Return why a call failed, or `None` if it did not."""
    if call.error:
        return call.error
    if role == "test" and reports_failure(str(call.result or "")):
        return TESTS_FAILED
    return None


def reports_failure(output: str) -> bool:
    """Whether a test command's output says that it failed. `| tail` hides its exit code."""
    lowered = output[-20_000:].lower()
    if not any(sign in lowered for sign in _SIGNS):
        return False
    is_structured = output.startswith(("{", "[{"))
    output = re.sub(_COLOUR, "", output[-20_000:])
    if is_structured:  # Its lines are inside quoted strings.
        output = re.sub(r"""\\n|['"]: ?['"]""", "\n", output).replace("\\t", "\t")
    if re.search(_PART_FAILED, output):
        return True
    failures, passes = list(re.finditer(_FAILED, output)), list(re.finditer(_PASSED, output))
    # A passing run may log errors. Its summary then comes after them, on a line of its own.
    return bool(failures) and not (
        passes and "\n" in output[failures[-1].end() : passes[-1].start()]
    )
