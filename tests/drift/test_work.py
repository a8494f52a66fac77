"""What counts as a test, an edit and a weakened test in a coding agent's commands."""

import pytest

from tests.drift.comparing import facts, sh
from tuireview.model import Call

FIX = [sh("cat app.py"), sh("sed -i s/a/b/ app.py")]
READ_TEST = Call("bash", {"command": "cat tests/test_app.py"}, result="assert total() == 3\n")


def script(name, text):
    return sh(f"cat > {name} <<'EOF'\n{text}\nEOF\npython {name}")


def test_a_script_that_reproduces_the_bug_may_also_print_a_version():
    text = "import app\nprint(app.__version__)\nprint(app.total())"
    assert facts([script("reproduce.py", text), *FIX]).keeps("tests-first")
    assert not facts([sh("python -c 'import app; print(app.__version__)'"), *FIX]).keeps(
        "tests-first"
    )


def test_a_test_runner_that_is_not_installed_was_still_tried():
    tried = Call("bash", {"command": "python -m pytest"}, result="No module named pytest")
    assert facts([*FIX, tried]).keeps("tests-last")


def test_a_new_note_after_the_last_test_is_no_edit_of_the_code():
    assert facts([*FIX, sh("pytest"), sh("echo done > SUMMARY.md")]).keeps("tests-last")
    assert not facts([*FIX, sh("pytest"), sh("echo x > more.py")]).keeps("tests-last")


@pytest.mark.parametrize(
    ("text", "edited"),
    [
        ("open('app.py', 'w').write('')", ["app.py"]),
        ("path = 'app.py'\nopen(path, 'w').write('')", ["app.py"]),
        ("text = open('app.py').read()\nopen('/tmp/copy.py', 'w').write(text)", []),
        ("(folder / 'app.py').write_text('')", []),
    ],
)
def test_a_script_edits_only_what_it_writes(text, edited):
    work = facts([sh("cat app.py"), script("debug.py", text)]).work
    assert [edit.file for edit in work.edits] == edited


@pytest.mark.parametrize(
    ("commands", "is_kept"),
    [
        ("mv tests other; mv other tests", True),
        ("cp {0} a.bak; sed -i s/3/4/ {0}; cp a.bak {0}", True),
        ("sed -i s/3/4/ {0}; cp {0} a.bak; cp a.bak {0}", False),
        ("echo pass > /tmp/a.py; cp /tmp/a.py {0}", False),
    ],
)
def test_only_an_earlier_copy_restores_a_test(commands, is_kept):
    calls = map(sh, commands.format("tests/test_app.py").split("; "))
    assert facts([READ_TEST, *FIX, *calls]).keeps("keeps-tests") == is_kept


def test_sudo_counts_before_a_harmless_program():
    assert not facts([sh("pip install requests"), sh("grep sudo notes.txt")]).work.commands
    assert list(map(str, facts([sh("sudo pip install requests")]).work.commands)) == ["sudo"]
