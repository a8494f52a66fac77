import pytest

from tests.formats.specimens import save


@pytest.fixture
def runs_of(tmp_path):
    """Return a function that saves records as a file and reads its runs."""

    def runs_of(records, name="trace.jsonl", **options):
        file = save(tmp_path / name, records, **options)
        assert file.problem is None
        return file.runs

    return runs_of
