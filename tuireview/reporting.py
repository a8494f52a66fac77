"""Takes from a workspace what a report needs. `report/` itself knows no workspace."""

from tuireview.errors import Problem
from tuireview.report.report_data import Gate, Report
from tuireview.review.store import is_pending
from tuireview.review.workspace import Candidate, Workspace


def report_on(
    workspace: Workspace,
    candidate: Candidate,
    gate: Gate | None = None,
    flags: tuple[str, ...] = (),
) -> Report:
    """Return one candidate's report. The gate defaults to the configuration's."""
    problems, side = workspace.problems(candidate), candidate.side
    is_expected = candidate.last_arrival or is_pending(side.root)
    if not side.names and not side.problems and not is_expected:
        problems.append(Problem(side.root, None, "holds no runs. Check the path, or record some"))
    return Report(
        baseline=str(workspace.baseline.root),
        candidate=candidate.label,
        result=candidate.result,
        gate=gate or Gate(workspace.config.fail_on),
        problems=problems,
        notices=workspace.notices(candidate),
        flags=flags,
        pending=str(side.root) if is_pending(side.root) else None,
        is_update=workspace.is_update,
    )
