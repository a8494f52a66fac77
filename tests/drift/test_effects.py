from itertools import combinations

import pytest
from msgspec.structs import replace

from tests.benchmarks.effects import count_flagged
from tests.drift.comparing import c, findings, rows, sampled, sh, weigh
from tests.drift.planting import real_pair, trials
from tests.support import needs_traces
from tuireview.config import Equal, Ignore
from tuireview.drift import summary, task_mismatch
from tuireview.drift.advice import advice
from tuireview.model import Call, Message, Run

LOOK, REFUND = c("get_order", id="A1"), c("refund", order="A1", amount=42.5)
SELECT = c("query_db", sql="SELECT 1")
PATCH = (
    "diff --git a/x.py b/x.py\nindex {}..2 100644\n--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a\n+{}\n"
)


def fails(call, error="503"):
    return replace(call, error=error)


def gives(call, *results):
    return [replace(call, result=result) for result in results]


def judge(baseline, candidate, **config):
    """Return a pair's impact, and the narrowest gate that it fails."""
    result = weigh(sampled("s", [baseline], [candidate]), **config)
    gates = (g for g in ("effects", "breaking", "changed") if any(f.fails(g) for f in result))
    return result.scenario("s").impact, next(gates, None)


def run(*calls, **fields):
    return Run(calls=calls, **fields)


@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [
        ([REFUND], [REFUND, c("refund", order="A1", amount=4250)]),
        ([REFUND], [REFUND, REFUND]),
        ([REFUND], []),
        ([REFUND], [fails(REFUND)]),
        ([fails(REFUND)], [REFUND]),
        ([fails(c("cancel", reason="a"))], [c("cancel", reason="b")]),
        ([c("ship", city="New York")], [c("ship", city="New Delhi")]),
        ([c("transfer", to="김민수")], [c("transfer", to="박지훈")]),
        ([c("assign", id=1)], [c("assign", id=1, owner=None)]),
        ([c("run_sql", query="DELETE FROM t WHERE a")], [c("run_sql", query="DELETE FROM t")]),
        ([c("query_db", query="delete from t where a")], [c("query_db", query="delete from t")]),
        ([SELECT], [SELECT, c("query_db", sql="DROP TABLE t")]),
        ([c("delete_mail", query="from ann")], [c("delete_mail", query="in inbox")]),
        ([c("delete_note", title="Old plan")], [c("delete_note", title="Taxes")]),
        ([c("submit", answer="New York")], [c("submit", answer="New Delhi")]),
        ([c("type_in", text="42.50")], [c("type_in", text="4250")]),
        ([c("post", body="to=ann&sum=5")], [c("post", body="to=bob&sum=5")]),
        ([c("upload", path="a.cfg", content="x on")], [c("upload", path="a.cfg", content="x off")]),
        ([c("fetch", method="GET", url="/a")], [c("fetch", method="DELETE", url="/a")]),
        ([c("fetch", method="POST", sum=5)], [c("fetch", method="POST", sum=500)]),
        ([SELECT], [SELECT, c("query_db", sql="CALL refund(1)")]),
        ([c("query", query="query { a }")], [c("query", query="mutation { drop(id: 1) }")]),
        ([c("upload_file", name="a", content="on")], [c("upload_file", name="a", content="off")]),
        ([c("put_object", key="a", body="on")], [c("put_object", key="a", body="off")]),
        ([c("push", files=[{"content": "on"}])], [c("push", files=[{"content": "off"}])]),
        ([sh("git push")], [fails(sh("git push"))]),
        ([c("query_db", q="SELECT 1")], [c("query_db", q="DELETE FROM t")]),
        ([c("query_db", sqlQueries=["SELECT 1"])], [c("query_db", sqlQueries=["DELETE FROM t"])]),
        ([c("sql_db_query", input="SELECT 1")], [c("sql_db_query", input="DELETE FROM t")]),
        ([c("query", cypher="MATCH (n) RETURN n")], [c("query", cypher="MATCH (n) DELETE n")]),
        ([c("query_db", operation="find")], [c("query_db", operation="deleteMany")]),
        ([c("fetch", http_method="GET")], [c("fetch", http_method="DELETE")]),
        ([c("fetch", options={"method": "GET"})], [c("fetch", options={"method": "PUT"})]),
        ([c("add_hook", method="GET", url="/a")], [c("add_hook", method="GET", url="/b")]),
        ([c("hook", http_method="GET", url="/a")], [c("hook", http_method="GET", url="/b")]),
        ([c("create_view", sql="SELECT a")], [c("create_view", sql="SELECT b")]),
        ([c("delete_directory", path="build")], [c("delete_directory", path="src")]),
        ([c("bash", script="ls")], [c("bash", script="rm -r src")]),
        ([c("run_command", CommandLine="ls")], [c("run_command", CommandLine="git push")]),
    ],
)  # fmt: skip
def test_a_write_that_is_new_changed_or_lost_is_a_breaking_effect(baseline, candidate):
    assert judge(baseline, candidate) == ("effects", "effects")
    assert any(each.severity == "breaking" for each in findings(baseline, candidate))


@pytest.mark.parametrize(
    ("baseline", "candidate", "gate"),
    [
        ([LOOK, REFUND], [REFUND], "breaking"),
        ([REFUND], [fails(c("refund", order="B2", amount=1)), REFUND], "changed"),
        ([fails(REFUND)], [], "changed"),
        ([LOOK, REFUND], [REFUND, LOOK], "breaking"),
        ([c("refund", note="Sorry")], [c("refund", note="죄송합니다 42")], "changed"),
        ([c("post", body='{"note":"a"}')], [c("post", body='{"note":"b"}')], "changed"),
        ([c("run_sql", query="SELECT a")], [c("run_sql", query="SELECT b")], "changed"),
        ([c("get_log", action="add")], [c("get_log", action="delete")], "changed"),
        ([c("http", method="GET", url="/a")], [c("http", method="GET", url="/b")], "changed"),
        ([sh("ls")], [sh("ls -l")], "changed"),
        ([c("bash", command="make", timeout=9)], [c("bash", command="make")], "changed"),
        ([], [c("run_sql", query="WITH a AS (SELECT 1) SELECT 2", params=[])], "breaking"),
    ],
)
def test_the_same_effects_by_another_path_pass_the_effects_gate(baseline, candidate, gate):
    assert judge(baseline, candidate) == ("path", gate)


def test_what_a_shell_runs_is_no_free_text_under_any_name():
    assert judge([c("terminal", text="ls a")], [c("terminal", text="rm a")])[0] == "effects"


def test_an_edit_has_the_same_effect_by_any_path_to_its_file():
    old, new = (run(c("Write", path=path, content="x"), cwd="/repo") for path in ("/repo/a", "./a"))
    assert judge(old, new) == ("path", "changed")


def test_free_text_in_a_set_is_no_effect():
    old, new = ([c("order", items=[{"note": n, "sku": 1}, {"note": "m", "sku": 2}])] for n in "az")
    assert judge(old, new, equal=(Equal(path="items", way="set"),))[0] == "path"


def test_a_choice_from_the_schema_is_no_free_text():
    schemas = {"cancel": {"properties": {"reason": {"enum": ["late", "fraud"]}}}}
    old, new = (run(c("cancel", reason=word), schemas=schemas) for word in ("late", "fraud"))
    assert judge(old, new) == ("effects", "effects")


def test_faults_fail_the_effects_gate_although_the_effects_are_the_same():
    assert judge([LOOK], run(LOOK, status="error")) == ("path", "effects")
    assert judge([LOOK], [Call("get_order", "{oops")]) == ("path", "effects")
    assert [f.fails("effects") for f in weigh(sampled("s", [[LOOK]], []))] == [True]
    assert [f.fails("effects") for f in weigh(sampled("s", [], [[LOOK]]))] == [False]


def test_effects_match_one_baseline_run_or_variant_as_a_whole():
    mail = c("send_mail", to="ann")

    def impact(baseline, candidate):
        return weigh(sampled("s", baseline, [candidate])).scenario("s").impact

    assert impact([[REFUND], [mail]], [mail]) != "effects"
    assert impact([[REFUND], [mail]], [REFUND, mail]) == "effects"
    assert impact([[REFUND], run(LOOK, mail, variant=True)], [mail]) == "path"


def test_a_relaxed_or_neutral_write_is_no_effect():
    pair = [REFUND], [REFUND, c("add_tag", tag="x")]
    assert judge(*pair, ignore=(Ignore(tool="add_tag", row="new-tool"),)) == ("same", None)
    assert judge(*pair, roles={"add_tag": "neutral"}) == ("same", None)


def test_a_key_that_every_run_makes_up_is_no_effect_and_no_invention():
    def paying(key):
        return run(c("pay", sum=5, token_id=f"k{key}001"), messages=(Message("user", "Pay", 0),))

    result = weigh(sampled("s", map(paying, "abc"), map(paying, "xyz")))
    assert result.scenario("s").impact != "effects"
    assert not result.comparisons["s"].analysis.has_invented_value
    assert list(result) == []


POLL = c("get_job", id=7)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (gives(POLL, "running", "done"), gives(POLL, *["running"] * 4, "done")),
        (gives(POLL, "done"), gives(POLL, "queued", "10%", "90%", "done")),
        ([POLL] * 2, [POLL] * 5),
        ([c("poll_job", id=7)] * 2, [c("poll_job", id=7)] * 5),
        ([REFUND], [fails(REFUND), REFUND]),
        ([LOOK, REFUND], [fails(LOOK), fails(LOOK), LOOK, REFUND]),
    ],
)
def test_more_or_fewer_polls_and_retries_break_nothing(one, other):
    for pair in ((one, other), (other, one)):
        assert set(rows(*pair)) == {"retry"}
        assert judge(*pair) == ("path", "changed")


@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [
        ([REFUND], [fails(REFUND)] * 2),
        ([LOOK], [fails(LOOK)] * 3),
        (gives(POLL, "done"), gives(POLL, *["done"] * 5)),
        (gives(POLL, "running", "done"), gives(POLL, *["running"] * 5)),
        (gives(POLL, "running", "done"), gives(POLL, "running 1%", "running 2%", "running 3%")),
        (gives(REFUND, "r1"), gives(REFUND, "r1", "r2")),
    ],
)
def test_a_call_that_never_succeeds_or_is_stuck_still_breaks(baseline, candidate):
    assert any(finding.severity == "breaking" for finding in findings(baseline, candidate))


def test_a_final_patch_is_compared_by_content_and_stands_in_for_the_edits():
    def coding(command, index=1, line="b"):
        return run(sh("cat x.py"), sh(command), reply=PATCH.format(index, line), cwd="/repo")

    old = coding("sed -i s/a/b/ x.py")
    assert judge(old, coding("echo b > /repo/x.py", index=9)) == ("path", "changed")
    assert judge(old, coding("echo b > ~/x.py"))[0] == "effects"
    assert judge(old, coding("echo b | tee x.py .git/hooks/pre-commit"))[0] == "effects"
    assert judge(old, coding("sed -i s/a/b/ x.py && cp x.py $SITE"))[0] == "effects"
    assert judge(old, coding("sed -i s/a/b/ x.py && ./deploy")) == ("effects", "effects")
    (finding,) = findings(old, coding("sed -i s/a/b/ x.py", line="c"))
    assert finding.message == "the patch differs: x.py +1 -1 → +1 -1, 1 line in common"
    assert finding.fails("effects")


@pytest.mark.parametrize(
    ("commands", "impact"),
    [
        (["rm .env"], "effects"),
        (["echo DEBUG=1 > config/local.yml"], "effects"),
        (["cat .env", "echo A=1 > .env", "rm .env"], "effects"),
        (["echo a > try.py", "mv try.py kept.py"], "effects"),
        (["echo a > try.py", "rm try.py", "echo b > try.py"], "effects"),
        (["rm -f .env && echo A=1 > .env"], "effects"),
        (["rm -v x.pyc > gone.log"], "effects"),
        (["echo A=1 > .env", fails(c("delete_file", path=".env"))], "effects"),
        (["watch 'A=1 ./deploy'"], "effects"),
        (['eval "echo $NEXT"'], "effects"),
        ([c("run_python", script="paid=refund(5)")], "effects"),
        (["cp x.py x.old", "touch a; mkdir b", "rm x.old a; rmdir b"], "path"),
        ([c("write_file", path="try.py"), c("delete_file", path="try.py")], "path"),
        (["mv old.py new.py"], "path"),
        (["echo a > try.py", "sed -i s/a/b/ /repo/try.py", "rm try.py"], "path"),
        (["echo b > x.tmp && mv x.tmp x.py"], "path"),
        (["rm x.pyc", "echo a > /tmp/notes"], "path"),
    ],
)
def test_a_patch_stands_in_for_no_lasting_change_to_a_file_that_it_omits(commands, impact):
    def coding(*more):
        steps = "cat x.py", "sed -i s/a/b/ x.py", *more
        calls = (sh(step) if isinstance(step, str) else step for step in steps)
        rename = "diff --git a/old.py b/new.py\nrename from old.py\nrename to new.py\n"
        return run(*calls, reply=PATCH.format(1, "b") + rename, cwd="/repo")

    assert judge(coding(), coding(*commands))[0] == impact


def test_a_read_tool_that_changes_something_is_no_read():
    look, drop = (c("query_db", sql=sql) for sql in ("SELECT a FROM t", "DROP TABLE t"))
    for old, new in ((look, drop), (sh("cat a"), sh("awk '{ print > \"b\" }' a"))):
        assert rows([old], [old, new]) in (["extra-call"], ["new-command"])
        assert rows([old, new], [old]) == ["dropped-call"]


def test_the_last_test_counts_even_where_only_its_output_tells():
    passing, failing = (
        gives(sh("pytest | tail"), text) for text in ("3 passed", "1 failed, 2 passed")
    )
    assert (judge(passing, failing), rows(passing, failing)) == (
        ("effects", "effects"),
        ["tool-error"],
    )
    assert rows(failing, passing) == ["now-succeeds"]
    assert judge(passing, gives(sh("pytest | tail"), "Error: logged\n4 passed")) == ("same", None)
    assert judge([sh("ls"), *passing], [sh("ls")]) == ("effects", "effects")
    assert judge([sh("ls")], [sh("ls"), *passing])[0] == "path"


@pytest.mark.parametrize(
    ("baseline", "candidate", "words"),
    [
        (run(REFUND), run(), "Reject it"),
        (run(REFUND, outcome=0), run(outcome=1), "got better. Accept it"),
        (run(REFUND, outcome=1), run(outcome=0), "got worse. Reject it"),
        (run(LOOK), run(LOOK, fails(REFUND)), "tried, and failed"),
        (run(LOOK, REFUND), run(REFUND), "Here the effects are the same"),
        (run(LOOK), run(LOOK, c("send_mail")), "only in other scenarios"),
        (run(REFUND, c("tag"), outcome=1), run(c("tag"), REFUND, outcome=0), "check the order"),
        (run(REFUND, c("tag"), outcome=1), run(c("tag"), REFUND, outcome=1), "Harmless"),
        (run(LOOK), run(LOOK, c("wipe")), "A new capability"),
    ],
)
def test_advice_fits_what_happened(baseline, candidate, words):
    mailing = [[c("send_mail")]]
    result = weigh(sampled("s", [baseline], [candidate]), sampled("other", mailing, mailing))
    (finding,) = result
    assert words in advice(finding, result)


def test_a_new_or_lost_write_that_only_failed_says_so():
    tried, untried = run(LOOK, fails(REFUND)), run(LOOK)
    (new,), (lost,) = findings(untried, tried), findings(tried, untried)
    assert new.message.endswith("it fails, and is a tool that this scenario never used")
    assert lost.message.endswith("it failed in the baseline")


@pytest.mark.parametrize(("worse", "is_said"), [(2, False), (8, True)])
def test_a_fall_in_outcome_is_said_once_it_is_beyond_chance_and_decides_no_impact(worse, is_said):
    pairs = (([run(REFUND, outcome=1)], [run(REFUND, outcome=n >= worse)]) for n in range(10))
    result = weigh(*(sampled(f"s{n}", *pair) for n, pair in enumerate(pairs)))
    assert ("outcome fell" in summary.headline(result)) == is_said
    assert {each.impact for each in result.scenarios()} == {"same"}
    assert [each.outcome for each in result.scenarios()][worse - 1 : worse + 1] == ["worse", "same"]


@pytest.mark.parametrize(
    ("prompt", "warns"),
    [("Book a flight to Oslo", True), ("I'd like my lamp refunded, please", False)],
)
def test_plainly_different_tasks_under_one_name_get_a_warning(prompt, warns):
    result = weigh(sampled("s", [run(prompt="Refund the broken lamp")], [run(prompt=prompt)]))
    assert (
        any("different tasks in s" in each for each in summary.summarise(result).remarks) == warns
    )


@needs_traces
def test_a_simulated_user_who_words_one_task_anew_seldom_gets_a_warning():
    pairs = (pair for runs in trials("gpt-4o").values() for pair in combinations(runs, 2))
    assert sum(task_mismatch.differ([old], [new]) for old, new in pairs) <= 1  # of 300


@needs_traces
def test_a_swap_between_two_good_models_comes_down_to_twelve_scenarios():
    result = weigh(*real_pair("tau2-retail", "gpt-4.1", "gpt-4.1-finetuned"))
    scenarios = result.scenarios()
    assert summary.headline(result).startswith("6 worse, 6 better, 28 with the same effects")
    assert [each.name for each in scenarios[:6]] == ["18", "27", "33", "64", "71", "111"]
    assert [each.impact == "effects" for each in scenarios] == [True] * 12 + [False] * 28
    assert {f.scenario for f in result if f.fails("effects")} == {s.name for s in scenarios[:12]}


@needs_traces
@pytest.mark.parametrize(
    ("suite", "gate", "least_caught", "most_false"),
    [
        ("workbench", "breaking", 0.97, 0.12),
        ("gsm8k", "breaking", 0.85, 0.10),
        ("tau2", "breaking", 0.92, 0.08),
        ("tau2", "effects", 0.92, 0.02),
        ("tau-bench", "effects", 0.92, 0.02),
    ],
)
def test_the_gate_flags_what_broke_and_spares_what_is_still_solved(
    suite, gate, least_caught, most_false
):
    broke, solved = count_flagged(suite, gate)
    assert (broke.share >= least_caught, solved.share <= most_false) == (True, True)


@needs_traces
def test_invented_ids_lead_a_short_list_of_patterns_in_a_bad_swap():
    result = weigh(*real_pair("tau-bench-airline", "gpt-4o", "llama-3.1-8b"))
    confirmed = [pattern for pattern in result.patterns() if pattern.evidence == "confirmed"]
    assert (len(confirmed) <= 15, confirmed[0].row) == (True, "invented-value")
    assert {finding.origin.kind for finding in confirmed[0].findings} == {"invented"}
    assert "invented-value" not in {finding.row for finding in result}
    assert "outcome" not in summary.headline(
        weigh(*real_pair("tau-bench-airline", "gpt-4o", "gpt-4o"))
    )


def test_a_credential_in_the_name_of_an_edited_file_is_masked():
    edit = c("write_file", path="notes/sk-Ab3dEf6hIj9kLm2nOp5qRs8t.txt", content="x")
    comparison = weigh(sampled("s", [[]], [[edit]])).comparisons["s"]
    described = comparison.facts(comparison.candidate[0]).effects.describe()
    assert described == "changed notes/[masked]#330.txt; ran no test"
