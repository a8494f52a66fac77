"""MCP's hints about each tool are read, and stay in a golden."""

from tests.formats.specimens import ITEMS, SPECIMENS
from tuireview.formats.goldens.events_writer import masked_run, scenario_records

HINTS = {"readOnlyHint": False, "destructiveHint": True}


def test_hints_in_mcp_traffic_stay_in_a_golden(runs_of):
    tools = [{"name": "drain", "annotations": {**HINTS, "title": "Drain"}}, {"name": "tide"}]
    listing = [
        {"jsonrpc": "2.0", "id": 9, "method": "tools/list"},
        {"jsonrpc": "2.0", "id": 9, "result": {"tools": tools}},
    ]
    [run] = runs_of([*SPECIMENS["mcp"], *listing])
    [pinned] = runs_of(scenario_records([masked_run(run)]))
    assert run.annotations == pinned.annotations == {"drain": HINTS}


def test_the_responses_api_says_only_which_tools_read(runs_of):
    tools = [{"name": name, "annotations": {"read_only": name == "tide"}} for name in ("tide", "b")]
    output = [{"type": "mcp_list_tools", "tools": tools}, ITEMS[1]]
    [run] = runs_of([{"object": "response", "output": output}])
    assert run.annotations == {"tide": {"readOnlyHint": True}}


def test_a_run_without_hints_has_none(runs_of):
    assert runs_of(SPECIMENS["mcp"])[0].annotations is None
