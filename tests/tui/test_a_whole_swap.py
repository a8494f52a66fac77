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
    "62": "keep my order as",
    "79": "1L red stainless",
    "86": "exchange could not be processed",
    "101": "144 Lakeview Drive",
}
"""For each task whose outcome changed, in the list's order, something on screen that says why."""


@needs_traces
def test_a_real_swap_goes_to_a_green_gate_in_at_most_fifty_keys(tmp_path, terminal):
    swap, golden = TRACES / "tau2-retail", tmp_path / "golden"
    tuireview("pin", swap / "gpt-4.1", "--to", golden)
    pinned, sides = contents(golden), ("golden", swap / "gpt-4.1-finetuned")
    screen, keys = terminal(*sides).shows("6 worse · 6 better · 28 same effects"), []

    def press(key, *expected):
        keys.append(key)
        screen.press(key).shows(*expected)

    press("Y", "Adopt 28 scenarios?")
    press(ENTER, "Adopted 28 scenarios", " 12 to judge")
    for done, (name, why) in enumerate(WHY.items(), 1):
        screen.shows(f"▶✗ {name} ", why)
        press("w", "The whole scenario")
        if done <= 6:
            press("W", "Why:")
            screen.press("known")
        else:
            press("a", "? Note:")
        press(ENTER, f" {12 - done} to judge")
    screen.shows("0 to judge PASS")
    assert len(keys) <= 50
    assert diff(*sides, "--fail-on", "changed", cwd=tmp_path)["status"] == 0
    changed = {name for name, data in contents(golden).items() if data != pinned[name]}
    assert pinned.keys() - changed == {f"{name}.jsonl" for name in list(WHY)[:6]}
    for left in range(1, 13):
        screen.press("u").shows(f" {left} to judge", "Undone")
    screen.press("u").shows("Undone: adopted 28 scenarios")
    assert contents(golden) == pinned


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


def test_filters_follow_effects_and_outcomes(samples, review):
    screen = review().press("ffff").shows("showing other effects", "exchange-boots")
    screen.lacks("raise-timeout").press("f").shows("showing worse", "Worse (4)")
    screen.lacks("exchange-boots").press("f").shows("raise-timeout")


def test_the_overview_lists_the_worse_scenarios_first(samples, review):
    review(size=(80, 40)).press("b").shows(
        "worse - 4", "candidate cancel-subscription ✗ 1 fix-pagi"
    )


def test_relax_offers_the_narrowest_rule_first(samples, review):
    screen = review().press("/amount", ENTER, "x").shows("treat 42.5 and 425 as equal")
    screen.press("\t\t").shows("ignore amount of issue_refund")
