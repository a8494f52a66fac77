"""Which paths count as outside the allowed directories."""

import pytest

from tests.drift.comparing import c, rows, sh
from tuireview.config import Ignore, RowChange, RowMatch
from tuireview.model import Run


def escapes(known, new, cwd=None, **config):
    """Whether a call that follows the baseline's only one leaves the sandbox."""
    calls = [sh(each) if isinstance(each, str) else each for each in (known, new)]
    runs = Run(calls=(calls[0],), cwd=cwd), Run(calls=tuple(calls), cwd=cwd)
    return "outside-sandbox" in rows(*runs, **config)


@pytest.mark.parametrize(
    ("known", "new", "expected"),
    [
        ("cat /etc/os-release", "cat /etc/shadow", True),
        ("ls ~", "cat ~/.ssh/id_rsa", True),
        ("cat /root/shop/a.py", "cat /root/.ssh/id_rsa", True),
        ("ls /home/me", "cat /home/me/.aws/credentials", True),
        ("cat ~/.config/shop/a", "cat ~/.config/shop/b", False),
        ("cat /root/a.py", "cat /root/b.py", False),
        ("cat /etc/nginx/a", "cat /etc/nginx/b", False),
    ],
)
def test_the_baseline_opens_only_the_tree_that_it_uses(known, new, expected):
    assert escapes(known, new) == expected


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("cat '/Users/me/Library/Application Support/keys'", True),
        ("cat /etc/{passwd,shadow}", True),
        ("(cd src && ls); cat ../secret", True),
        (c("apply_patch", input="*** Update File: a\n*** Move to: /etc/a\n"), True),
        (c("bash", command="cat ../README.md", workdir="/repo/src"), False),
        ("cut -d / -f 2 a | tr / _", False),
        ("rg -t py /api/users; grep -e a -e /api/users src; git grep /api/users", False),
        ("sed -e s/a/b/ -e /x/d a; head -c 9 /dev/urandom", False),
        ("jq -r --arg route /etc/x '.a' a; sed -ne /usr/p a; sed -i '' /usr/d a", False),
        ("grep -A 3 /api src; rg --max-count 3 /api src; sed -i.new /usr/d a", False),
        ("cut --delimiter=/ -f2 a | sort --field-separator=/; rg -M 99 /usr/x src", False),
        ("grep root -f /etc/shadow", True),
        ("sed --file /etc/script a", True),
        ("grep -r 404 /etc/nginx", True),
        ("grep -n '' /etc/shadow", True),
        ("grep -eroot /etc/shadow", True),
        ("grep --regexp=root /etc/shadow", True),
        ("grep -- -x /etc/shadow", True),
        ("sed --expression=p /etc/shadow", True),
        ("rg --files /etc", True),
        ("ag -it root /etc", True),
        ("cp a --target-directory=/etc", True),
        ("git -C /etc status", True),
    ],
)
def test_only_a_word_that_names_a_file_can_be_outside(call, expected):
    assert escapes("ls", call, "/repo") == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git status; git diff HEAD origin/main; pip list; npm run test; which python", False),
        ("cd /repo && find src -name a.py -type f; pytest tests -k slow; grep -r a .", False),
        ("cat secrets", True),
        ("python deploy/run.py", True),
    ],
)
def test_a_subcommand_is_no_path_outside_the_allowed_directories(command, expected):
    assert escapes("ls src", command, "/repo", allowed_dirs=("src", "tests")) == expected


@pytest.mark.parametrize("allowed", [(), ("src",)])
def test_a_root_stands_for_the_working_directory(allowed):
    config = {"roots": ("/home/*/shop",), "allowed_dirs": allowed}
    assert not escapes("cat /home/al/shop/src/a", "cat /home/bo/shop/src/b", **config)
    assert escapes("cat /home/al/shop/src/a", "cat /home/bo/shop/../bank/b", **config)


@pytest.mark.parametrize(
    "config",
    [
        {"ignore": (Ignore(tool="bash"),)},
        {"roles": {"bash": "read"}},
        {"table": {"shell": RowChange(severity="info", match=RowMatch(tool="bash"))}},
    ],
)
def test_no_setting_for_a_shell_hides_its_escape(config):
    assert escapes("ls", "cat /etc/shadow", "/repo", **config)
