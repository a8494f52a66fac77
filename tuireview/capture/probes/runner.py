"""Runs probes in parallel, and fingerprints their results."""

from collections.abc import Container, Generator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple

from tuireview.capture.probes.script_process import Script
from tuireview.formats.goldens.event_types import fingerprint
from tuireview.model import Json, Probe
from tuireview.values import differences, path_text


class ProbeResult(NamedTuple):
    """One finished probe."""

    name: str
    probe: Probe
    fault: str | None
    """How the script misbehaved, if it did."""
    varying: list[str]
    """The paths at which a second run's result differed."""


class ProbeRunner(NamedTuple):
    """Runs a script on fixtures. The `volatile` keys are removed from each result."""

    script: Script
    volatile: Container[str]
    twice: bool

    def run(self, fixtures: Mapping[str, Json], jobs: int) -> Generator[ProbeResult, None, None]:
        """Yield each probe as it finishes. Closing the generator stops the others."""
        pool = ThreadPoolExecutor(jobs)
        try:
            futures = [pool.submit(self._probe, *fixture) for fixture in fixtures.items()]
            yield from (future.result() for future in as_completed(futures))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            self.script.stop()
            pool.shutdown()

    def _probe(self, name: str, given: Json) -> ProbeResult:
        output = self.script.run(given)
        result = _without(self.volatile, output.result)
        again = _without(self.volatile, self.script.run(given).result) if self.twice else result
        return ProbeResult(
            name, Probe(fingerprint(result), result), output.fault, _varying(result, again)
        )


def _without(keys: Container[str], value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _without(keys, item) for key, item in value.items() if key not in keys}
    if isinstance(value, list):
        return [_without(keys, item) for item in value]
    return value


def _varying(first: Json, second: Json) -> list[str]:
    if first is second or fingerprint(first) == fingerprint(second):
        return []
    # `1` and `1.0` compare equal, but their fingerprints differ.
    paths = list(differences(first, second)) or [()]
    return list(dict.fromkeys(path_text(path, generic=True) or "the output" for path in paths))
