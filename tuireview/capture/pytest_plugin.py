"""The pytest plugin. Every run of pytest loads it, so it imports nothing heavy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from tuireview.capture.fixture.sampling import SAMPLING, Sampling

if TYPE_CHECKING:
    from tuireview.capture.fixture.snapshot import ToolSnapshot

_SNAPSHOT = pytest.StashKey["ToolSnapshot"]()


@pytest.fixture
def tool_snapshot(request: pytest.FixtureRequest) -> Iterator["ToolSnapshot"]:
    """`tool_snapshot.check(recorder, name=None)` compares a run with `golden/` beside the test."""
    from tuireview.capture.fixture.snapshot import ToolSnapshot

    snapshot = request.node.stash[_SNAPSHOT] = ToolSnapshot(request.node)
    yield snapshot
    del request.node.stash[_SNAPSHOT]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("tuireview").addoption(
        "--tuireview-samples",
        type=int,
        default=1,
        metavar="N",
        help="Run each test that uses tool_snapshot N times, and take the runs as samples.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.option.tuireview_samples < 1:
        raise pytest.UsageError("--tuireview-samples takes 1 or more")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> None:
    samples = item.config.option.tuireview_samples
    if samples > 1 and "tool_snapshot" in getattr(item, "fixturenames", ()):
        item.stash[SAMPLING] = Sampling()
        item.stash[SAMPLING].rehearse(item, samples)


@pytest.hookimpl(tryfirst=True, specname="pytest_runtest_call")
def pytest_before_call(item: pytest.Item) -> None:
    if (sampling := item.stash.get(SAMPLING, None)) and sampling.failure:
        pytest.fail(sampling.failure, pytrace=False)


@pytest.hookimpl(trylast=True, specname="pytest_runtest_call")
def pytest_after_call(item: pytest.Item) -> None:
    """Reached only if the test raised nothing."""
    if snapshot := item.stash.get(_SNAPSHOT, None):
        snapshot._skip_if_new()


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    notes = [
        f"{report.nodeid}\n{text}"
        for report in terminalreporter.stats.get("passed", ())
        for _, text in report.get_sections("Captured tuireview")
    ]
    if notes:
        terminalreporter.section("tuireview: changes that failed no test")
        terminalreporter.write("".join(notes))
