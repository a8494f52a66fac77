import codecs
import gzip
import json
import os
import subprocess
import sys

import pytest
from msgspec.structs import replace

from tests.formats.specimens import SPECIMENS, lines, save, says
from tests.support import call, run
from tuireview.formats.loader import ReadOptions, load, load_file

SAVED = {
    "bom": lambda records: codecs.BOM_UTF8 + lines(records).encode(),
    "bom on each line": lambda records: "".join("\ufeff" + lines([each]) for each in records),
    "powershell": lambda records: lines(records).replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda records: lines(records).encode("utf-16-be"),
    "utf-32": lambda records: lines(records).encode("utf-32"),
    "blank lines": lambda records: "\n" + lines(records).replace("\n", "\n \n"),
    "no last newline": lambda records: lines(records).rstrip(),
    "pretty": lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
    "array": lambda records: json.dumps(records, indent="\t"),
    "sorted keys": lambda records: "\n".join(json.dumps(r, sort_keys=True) for r in records),
    "nan": lambda records: lines({**record, "noise": float("nan")} for record in records),
    "gzip": lambda records: gzip.compress(lines(records).encode()),
    "gzip members": lambda records: b"".join(gzip.compress(lines([r]).encode()) for r in records),
}
EVENTS = lines(run("oak", call("tide", port="é\U0001f30a", deep=True, by=-1.5e-7)) + run("elm"))
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n"
NO_TRACES = {
    "README.md": "# Traces\n",
    "package.json": '{"name": "app"}',
    "tsconfig.json": '{\n  // strict\n  "strict": true,\n}',
    "settings.json": '{\n  "tabs": 2, // narrow\n}',
    "figures.json": "[1, 2]",
    "tuireview.toml": '[paths]\nbaseline = "golden"\n',
    "logo.png": b"\x89PNG\r\n\x1a\n\x00\xff",
    "photo.jpg": LFS,
    "notes.txt": "",
    "code.tar.gz": gzip.compress(b"src/\0\0\0"),
    "report.docx": b"PK\x03\x04\x00",
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", SPECIMENS)
def test_reads_as_the_clean_file(runs_of, name, way):
    clean = runs_of(SPECIMENS[name], "trace.jsonl")
    saved = runs_of(SAVED[way](SPECIMENS[name]), "trace.TXT")
    assert [replace(run, location=None) for run in saved] == [replace(clean[0], location=None)]


def test_unicode_line_separators_are_kept(runs_of):
    text = "a\u2028b\u2029c\x85d"
    assert runs_of([says(text)])[0].reply == text
    assert runs_of(run("oak", reply=text))[0].reply == text


def test_a_status_may_be_in_any_case(runs_of):
    assert runs_of(run("oak", status="OK"))[0].status == "ok"


def test_only_a_packed_file_says_so(tmp_path):
    assert save(tmp_path / "a.jsonl.gz", gzip.compress(EVENTS.encode())).packed
    assert not save(tmp_path / "a.jsonl", EVENTS).packed


@pytest.mark.parametrize("name", NO_TRACES)
def test_no_trace_is_skipped_in_a_directory_and_refused_alone(tmp_path, name):
    file = save(tmp_path / name, NO_TRACES[name])
    assert (file.format, file.problem) == (None, None)
    assert load(file.path, ReadOptions())[0].problem


def test_an_editors_backup_is_no_second_sample(tmp_path):
    file = save(tmp_path / "a.jsonl.orig", EVENTS)
    assert (file.format, file.problem) == (None, None)
    assert len(load(file.path, ReadOptions())[0].runs) == 2


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_never_opened(tmp_path):
    os.mkfifo(tmp_path / "a.jsonl")
    assert [file.problem for file in load(tmp_path, ReadOptions())] == [None]
    assert load(tmp_path / "a.jsonl", ReadOptions())[0].problem


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
@pytest.mark.parametrize("escaped", [False, True])
def test_a_file_cut_anywhere_waits(tmp_path, codec, escaped):
    records = map(json.loads, EVENTS.splitlines())
    data = json.dumps(list(records), indent=1, ensure_ascii=escaped).encode(codec)
    for size in range(len("".encode(codec)), len(data)):
        file = load_file(tmp_path / "a.json", tmp_path, ReadOptions(), data[:size])
        assert file.problem.waiting, data[:size]


@pytest.mark.parametrize("tail", [b'{"type": "tool_c', b'{"type": "\xc3'])
def test_a_cut_last_line_keeps_the_runs_before_it(tmp_path, tail):
    file = save(tmp_path / "a.jsonl", EVENTS.encode() + tail)
    assert [run.scenario for run in file.runs] == ["oak", "elm"]
    assert (file.problem.line, file.problem.waiting) == (6, True)


def test_a_cut_gzip_keeps_the_runs_before_it(tmp_path):
    file = save(tmp_path / "a.jsonl.gz", gzip.compress(EVENTS.encode())[:-6])
    assert (len(file.runs), file.problem.waiting) == (2, True)


def with_line(text):
    first, *rest = EVENTS.splitlines(keepends=True)
    return "".join([first, text, "\n", *rest])


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (with_line("oops"), 2, "not valid JSON"),
        (with_line('{"type": "tool_call", "name": "ti'), 2, "not valid JSON"),
        (with_line('{"type": "tool_call",'), 2, "not closed"),
        (with_line('{"name": "tide"}'), 2, 'no "type"'),
        (with_line("1" * 5000), 2, "thousands of digits"),
        (with_line("<<<<<<< HEAD\n=======\n>>>>>>> main"), 2, "merge conflict"),
        ("<<<<<<< HEAD\n" + EVENTS, 1, "merge conflict"),
        ('[{"role": "user" "content": "on one line, with no newline"}]', 1, "not valid JSON"),
        ('// recorded today\n[{"role": "user", "content": "Hi"}]\n', 1, "comment"),
        (f"```json\n{EVENTS}```\n", 1, "Markdown fence"),
        (with_line('{"type": "output",}'), 2, "comma"),
        (EVENTS.replace("\U0001f30a", "").encode("cp1252"), 2, "UTF-8"),
        (LFS, 1, "git lfs pull"),
        (gzip.compress(EVENTS.encode())[:-8] + bytes(8), None, "cannot be unpacked"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_damage_gives_line_and_cause(tmp_path, content, line, cause):
    problem = save(tmp_path / "a.json", content).problem
    assert (problem.file.name, problem.line, problem.waiting) == ("a.json", line, False)
    assert cause in problem.message


def test_a_damaged_trace_is_reported_under_any_name(tmp_path):
    assert save(tmp_path / "a.log", with_line("oops")).problem.line == 2


def test_links_are_followed_once_and_hidden_files_left_out(tmp_path):
    for name in ("elsewhere/a.jsonl", "root/.git/b.jsonl", "root/.c.jsonl"):
        save(tmp_path / name, EVENTS)
    root = tmp_path / "root"
    for name, target in (("linked", "../elsewhere"), ("loop", "."), ("gone.jsonl", "nowhere")):
        (root / name).symlink_to(target)
    gone, linked = load(root, ReadOptions())
    assert "link to nothing" in gone.problem.message
    assert (linked.path, len(linked.runs)) == (root / "linked/a.jsonl", 2)


def test_a_directory_that_cannot_be_listed_is_a_problem(tmp_path, monkeypatch):
    def refusing(original):
        def listing(path):
            if os.path.basename(path) == "locked":
                raise PermissionError(13, "Permission denied")
            return original(path)

        return listing

    (tmp_path / "locked").mkdir()
    # Permission bits would not stop root, who runs the tests in most containers.
    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    monkeypatch.setattr(os, "listdir", refusing(os.listdir))
    [file] = load(tmp_path, ReadOptions())
    assert str(file.problem) == f"{tmp_path / 'locked'}: cannot be read: Permission denied"


def test_native_files_load_no_other_reader(tmp_path):
    save(tmp_path / "a.jsonl", EVENTS)
    script = (
        "import pathlib, sys; from tuireview.formats.loader import *;"
        "load(pathlib.Path(sys.argv[1]), ReadOptions()); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert "tuireview.formats.goldens.events" in loaded
    assert not {"gzip", "tuireview.formats.compression", "tuireview.formats.logs"} & set(loaded)
