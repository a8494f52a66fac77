"""Journals keep ids, so every release must give these changes the ids that are written here."""

import pytest
from msgspec.structs import replace

from tests.drift.comparing import c, findings
from tuireview.model import Contract, Probe, Run, Usage

LOOK, PAY = c("get_order", id="A-1"), c("pay", amount=42.5)
GREPS = [c("grep", pattern=f"{n}") for n in range(7)]

CHANGES = {
    "add": ([LOOK], [LOOK, PAY]),
    "remove": ([LOOK, PAY], [LOOK]),
    "move": ([LOOK, PAY], [PAY, LOOK]),
    "argument": ([PAY], [c("pay", amount=425)]),
    "error": ([PAY], [replace(PAY, error="jammed")]),
    "path": (GREPS[:1], GREPS),
    "status": ([], Run(status="error", error="boom")),
    "reply": (Run(reply="yes"), Run(reply="no")),
    "latency": (Run(usage=Usage(latency_ms=1)), Run(usage=Usage(latency_ms=9))),
    "cost": (Run(usage=Usage(cost_usd=1)), Run(usage=Usage(cost_usd=9))),
    "probe": (Run(probe=Probe("a", {"status": 404})), Run(probe=Probe("b", {"status": 403}))),
    "forbidden": (Run(contract=Contract(forbidden=("pay",))), [PAY]),
    "unexpected": (Run(contract=Contract()), [PAY]),
    "missed": (Run(contract=Contract(required=("pay",))), []),
}
IDS = {
    "add": "82402fadabce",
    "remove": "a219435602f3",
    "move": "3b7bb1cd6008",
    "argument": "9c6706081b3a",
    "error": "908c323d8c92",
    "path": "f68e70589612",
    "status": "b1de908a92bc",
    "reply": "93d969d5e110",
    "latency": "7f4c3a662c0b",
    "cost": "1662e7880e3b",
    "probe": "43c0402496ba",
    "forbidden": "39a15e1861a7",
    "unexpected": "a4529cef2d0c",
    "missed": "ad2c5724a4c7",
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_has_the_id_that_it_always_had(kind):
    (finding,) = findings(*CHANGES[kind])
    assert (finding.kind, finding.id) == (kind, IDS[kind])
