"""The five habits against model-labelled real runs from four harnesses.

Each label was given by reading the run's calls. It has a letter for each habit, in the order of
`HABITS`: `y` if the run keeps it, `n` if it breaks it, and `-` if it does not apply.
"""

from functools import cache

import pytest

from tests.support import TRACES, needs_traces
from tuireview.cli.load_traces import read_all
from tuireview.config import Config
from tuireview.drift.habits import HABITS
from tuireview.drift.result import compare
from tuireview.model import Scenario

LABELS = {
    "swebench-harnesses/claude_code": {0: "nnyyy", 1: "nnyyy", 2: "nyyyy", 3: "nnyyy", 4: "nnyyy"},
    "swebench-harnesses/opencode": {0: "nnyyy", 1: "nnyyy", 2: "nnyyy", 3: "nyyyy", 4: "nyyyy"},
    "swebench-harnesses/pi": {0: "nnyyy", 1: "nnyyy", 2: "---y-", 3: "nnyyy", 4: "nnyny"},
    "swebench-swap/gemini-3-pro": {
        "astropy__astropy-12907": "yyyyy",
        "astropy__astropy-14995": "yyyyy",
        "django__django-11133": "yyyyy",
        "django__django-13933": "yyyyn",
        "django__django-14752": "yyyyy",
    },
    "swebench-swap/deepseek-chat": {
        "astropy__astropy-12907": "yyyyy",
        "django__django-11133": "yyyyy",
        "django__django-14752": "yyyyy",
    },
    "swebench-mini/deepseek-chat": {"sqlfluff__sqlfluff-2419": "yyyyy"},
    "swebench-mini/deepseek-reasoner": {
        "sqlfluff__sqlfluff-1625": "yyyyy",
        "sqlfluff__sqlfluff-2419": "nyyyy",
    },
}
DISAGREEMENTS = {
    # It reproduces the bug with the project's own command, which is no script and no test runner.
    ("swebench-mini/deepseek-chat", "sqlfluff__sqlfluff-2419"): {"tests-first"},
    # At the end it removes the database that its script made, which looks like the project's.
    ("swebench-swap/gemini-3-pro", "django__django-14752"): {"tests-last"},
}


@cache
def runs(folder):
    files, _ = read_all([TRACES / folder], None, None)
    every = (run for file in files for run in file.runs)
    return {run.scenario if run.sample is None else run.sample: run for run in every}


@needs_traces
@pytest.mark.parametrize(("folder", "name"), [(f, name) for f in LABELS for name in LABELS[f]])
def test_a_run_keeps_the_habits_that_its_label_says(folder, name):
    run = runs(folder)[name]
    facts = compare([Scenario("s", (), (run,))], Config()).comparisons["s"].facts(run)
    letters = {True: "y", False: "n", None: "-"}
    labels = zip(HABITS, LABELS[folder][name], strict=True)
    wrong = {habit for habit, label in labels if letters[facts.keeps(habit)] != label}
    assert wrong == DISAGREEMENTS.get((folder, name), set())
