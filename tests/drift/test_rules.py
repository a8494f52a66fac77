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
