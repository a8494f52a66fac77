from tests.in_process import cli


def test_a_journal_line_with_a_field_of_the_wrong_type_is_named(tmp_path):
    journal = tmp_path / "golden/.tuireview/decisions.jsonl"
    journal.parent.mkdir(parents=True)
    journal.write_text('{"version": 2, "id": []}\n')
    done = cli("log", "golden", cwd=tmp_path)
    assert (done.status, "decisions.jsonl:1: " in done.err) == (2, True)
