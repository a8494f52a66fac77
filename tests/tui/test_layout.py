"""Whole screens, as text. A layout that changed on purpose is copied from the failure's report."""

from pathlib import Path

import pytest

from tests.terminal import ENTER


@pytest.mark.parametrize("size", [(80, 24), (140, 20)])
def test_the_screen_is_laid_out_as_recorded(samples, review, size):
    recorded = Path(__file__).with_name("screens") / "{}x{}.txt".format(*size)
    expected = recorded.read_text(encoding="utf-8").rstrip("\n")
    terminal = review(size=size).press("/pagination", ENTER)
    terminal.until(lambda: terminal.text == expected, f"the screen of {recorded.name}")
