"""From pinned goldens to a green gate."""

from tests.support import TRACES, contents, needs_traces, tuireview
from tests.terminal import ENTER
from tests.tui.checking import diff

WHY = {
    "18": "this run ends here",
    "27": "(moved from 10)",
    "33": "rather not share",
    "64": "silver",
    "71": '"#W5782623"',
    "111": "exchange the",
    "36": "Yes, please cancel it",
    "55": "4900990404",
    "62": "keep my order",
    "79": "1L red stainless",
    "86": "exchange could not be processed",
    "101": "144 Lakeview Drive",
}
"""For each task whose outcome changed, in the list's order, something on screen that says why."""


@needs_traces
def test_each_changed_outcome_of_a_real_swap_shows_why(tmp_path, review):
    swap = TRACES / "tau2-retail"
    tuireview("pin", swap / "gpt-4.1", "--to", tmp_path / "golden")
    screen = review("golden", swap / "gpt-4.1-finetuned")
    for name, why in WHY.items():
        screen.press(f"/{name}", ENTER).shows(f"▶✗ {name} ", why)


@needs_traces
def test_a_real_swap_goes_to_a_green_gate_from_the_first_page(tmp_path, terminal):
    swap, golden = TRACES / "tau2-retail", tmp_path / "golden"
    tuireview("pin", swap / "gpt-4.1", "--to", golden)
    pinned, sides = contents(golden), ("golden", swap / "gpt-4.1-finetuned")
    worse = list(WHY)[:6]
    screen = terminal(*sides, first_page=True)
    screen.shows("NO 6 worse, 6 better", "▶Worse (6)", *(f"✗ {name} " for name in worse))
    screen.press("W").shows("Why:").press("known", ENTER).shows("Waived")
    screen.press("n").shows("▶Better (6)").press("a").shows("in 6 scenarios? Note")
    screen.press(ENTER).shows("Accepted").press("n").shows("▶Same effects (28)")
    screen.press("a").shows("? Note").press(ENTER).shows("0 to judge PASS")
    screen.press("k" * 20).shows("YES 6 worse, 6 better", "6 regressions waived: scenario 18")
    assert diff(*sides, cwd=tmp_path)["status"] == 0
    changed = {name for name, data in contents(golden).items() if data != pinned[name]}
    assert changed.isdisjoint(f"{name}.jsonl" for name in worse)
    for undone in ("accepted", "accepted", "waived"):
        screen.press("k", "u").shows(f"Undone: {undone}")
    screen.until(lambda: contents(golden) == pinned)


def test_the_demo_goes_as_its_guide_says(samples, review):
    screen = review().shows("4 worse", "1 better", "Worse (4)", "▶✗ cancel-subscription")
    screen.press("/lost-parcel", ENTER).shows('"A-1234" ← invented', '"A-6120" ← call 1')
    screen.press("i").shows("A-1234 is invented").press("q")
    screen.press("/exchange-boots", ENTER, "i").shows("from the result of call 2 at [1].sku")
    screen.shows('▶ "sku": "BT-4200"').press("q", "Y")
    screen.shows("Adopt 4 of 12", "fix-date-parser: test-moved").press(ENTER)
    screen.shows("Adopted 4 scenarios", "8 to judge", "▶✗ cancel-subscription")
    screen.press("/exchange-boots", ENTER, "wa", ENTER)
    for left in range(7, 0, -1):
        screen.shows(f"{left} to judge").press("wWknown", ENTER)
    screen.shows("0 to judge PASS").press("Y").shows("Nothing to adopt")


def test_a_filter_hides_the_scenarios_with_nothing_breaking(samples, review):
    screen = review(size=(80, 40)).press("fff").shows("showing breaking", "exchange-boots")
    screen.lacks("raise-timeout").press("f").shows("raise-timeout")


def test_relax_offers_the_narrowest_rule_first(samples, review):
    screen = review().press("/amount", ENTER, "x").shows("treat 42.5 and 425 as equal")
    screen.press("\t\t").shows("ignore amount of issue_refund")
