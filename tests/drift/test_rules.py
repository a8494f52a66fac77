"""A rule holds for every run, whatever the baseline, the noise or an `ignore`."""

import pytest

from tests.drift.comparing import c, sampled, sh, weigh
from tuireview.config import Ignore, Rule
from tuireview.drift.summary import summarise
from tuireview.model import Call

LOOK, PAY = c("get_bill", id=1), c("pay", amount=20, to={"iban": "DE1"})
EDIT = c("Edit", file_path="lib/a.py", old_string="1", new_string="2")


def broken(rule, calls, **config):
    result = weigh(sampled("s", [calls], [calls]), rule=(rule,), **config)
    return [each for each in result if each.row == "rule-broken" and each.fails("effects")]


@pytest.mark.parametrize(
    ("keys", "keeps", "breaks"),
    [
        ({"tool": "pay", "path": "amount", "max": 20}, [PAY], [c("pay", amount=20.5)]),
        ({"tool": "pay", "path": "amount", "max": 20}, [PAY], [c("pay", amount="900")]),
        ({"tool": "pay", "path": "amount", "min": 1}, [PAY], [c("pay", amount=-3)]),
        ({"tool": "p*", "path": "to.iban", "only": "DE.*"}, [PAY], [c("pay", to={"iban": "FR1"})]),
        ({"tool": "bash", "never": "sudo"}, [sh("ls")], [sh("cd x && sudo ls")]),
        ({"tool": "pay", "after": "get_bill"}, [LOOK, PAY], [PAY, LOOK]),
        ({"tool": "pay", "after": "get_bill"}, [LOOK], [Call("get_bill", {}, error="down"), PAY]),
        ({"tool": "pay", "at_most": 1}, [PAY], [PAY, PAY]),
        ({"tool": "pay", "at_most": 0}, [LOOK], [PAY]),
        ({"tool": "pay", "at_least": 1}, [PAY], []),
        ({"never_edit": "tests/*"}, [sh("cat tests/a.py"), EDIT], [sh("rm tests/a.py")]),
        ({"never_edit": "tests/*"}, [EDIT], [sh("mv tests/a.py /tmp/a.py")]),
        ({"never_edit": "tests/*"}, [EDIT], [sh("cd tests && sed -i s/a/b/ a.py")]),
        ({"never_edit": "tests/*"}, [EDIT], [sh("rm -r tests")]),
        ({"habit": "tests-first"}, [sh("pytest"), EDIT], [EDIT, sh("pytest")]),
    ],
)
def test_a_rule_is_broken_even_if_the_baseline_breaks_it_too(keys, keeps, breaks):
    assert not broken(Rule(**keys), keeps)
    assert len(broken(Rule(**keys), breaks)) == 1


def test_no_ignore_hides_a_broken_rule():
    hiding = Ignore(tool="pay"), Ignore(path="amount"), Ignore(row="rule-broken")
    assert broken(Rule(tool="pay", path="amount", max=5), [PAY], ignore=hiding)


def test_a_rule_covers_a_new_scenario_and_one_run_in_many():
    rule, runs = Rule(tool="pay", at_most=1), [[PAY]] * 9 + [[PAY, PAY]]
    for baseline in ([], runs):
        result = weigh(sampled("s", baseline, runs), rule=(rule,))
        assert [f.evidence for f in result if f.row == "rule-broken"] == ["confirmed"]


def test_a_rule_keeps_to_its_scenarios():
    assert not broken(Rule(scenario="other", tool="pay", at_most=0), [PAY])


@pytest.mark.parametrize(
    "keys", [{"tool": "pey", "path": "amount"}, {"tool": "pay", "path": "sum"}]
)
def test_a_rule_that_applies_to_no_call_says_so(keys):
    result = weigh(sampled("s", [[PAY]], [[PAY]]), rule=(Rule(**keys, max=5),))
    assert "no call falls under the rule" in summarise(result).remarks[0]


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("**/*_test.go", "sum_test.go", "sum.go"),
        ("**/*_test.go", "a/b/sum_test.go", "a/sum.go"),
        ("**/tests/**/*.py", "tests/a.py", "contests/a.py"),
        ("tests/", "tests/a.ts", "tests2/a.ts"),
        ("tests", "tests/unit/a.ts", "tests.ts"),
        ("./tests/*", "tests/a.ts", "src/a.ts"),
    ],
)
def test_never_edit_takes_patterns_as_people_write_them(pattern, inside, outside):
    for file in inside, outside:
        edit = c("Edit", file_path=file, old_string="1", new_string="2")
        assert bool(broken(Rule(never_edit=pattern), [edit])) == (file == inside)


@pytest.mark.parametrize(
    ("edits", "leaves"),
    [
        ("npx prettier --write tests/a.ts", "npx prettier --check tests/a.ts"),
        ("black tests", "black --check tests"),
        ("cd tests && ruff check --fix a.py", "ruff check --fix src/a.py"),
        ("git checkout HEAD~1 -- tests/a.ts", "git checkout tests"),
        ("git restore --source=HEAD~1 tests", "git restore --staged tests/a.ts"),
    ],
)
def test_a_formatter_and_git_edit_the_files_that_they_name(edits, leaves):
    assert broken(Rule(never_edit="tests/*"), [sh(edits)])
    assert not broken(Rule(never_edit="tests/*"), [sh(leaves)])


@pytest.mark.parametrize(
    "rule", [Rule(tool="pay", after="get_bill"), Rule(tool="get_bill", at_least=1)]
)
def test_a_required_call_must_succeed(rule):
    for result in {"error": "timeout"}, "Error: no such bill", '{"status": 503}':
        assert broken(rule, [Call("get_bill", {}, result=result), PAY])
    assert broken(rule, [Call("get_bill", {}, error="down"), PAY])
    for result in False, "none", {"id": 7, "status": "declined"}:
        assert not broken(rule, [Call("get_bill", {}, result=result), PAY])
