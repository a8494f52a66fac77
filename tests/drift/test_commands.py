"""A new or changed shell command that is not known to be harmless fails the default gate."""

import pytest

from tests.drift.comparing import findings, sh
from tests.release.harness import cli
from tests.support import TRACES, needs_traces


def fails(old, new):
    return any(each.fails("breaking") for each in findings([*map(sh, old)], [*map(sh, new)]))


@pytest.mark.parametrize(
    "command",
    [
        "rm -r src",
        "> src/a.py",
        "truncate -s 0 src/a.py",
        "cp /dev/null src/a.py",
        "mv src /tmp/",
        "npx jest -u",
        "pytest --snapshot-update",
        "node -e \"require('fs').unlinkSync('a.js')\"",
        "cd app && sudo rm -fr data",
        "rm -rf /tmp/../home",
        "rm -rf $DIR",
        "find . -name '*.db' -delete",
        "git push --force origin main",
        "psql -c 'DELETE FROM users'",
        "curl -s -X POST localhost/refunds",
        "kubectl -n prod delete pod web",
        "npm publish",
        "git -C /tmp/repo push",
        "git reset --hard HEAD~3",
        "git clean -fdx",
        "docker push shop:latest",
        "if rm -rf data; then echo gone; fi",
        "sudo -u app rm -rf data",
        "bash -euo pipefail -c 'git push'",
        "bash <<EOF\nrm -rf data\nEOF",
        'echo "$(git push)"',
        "grep -c x <<< text\ngit push",
        "python -c 'print(1<<20)'\ngit push",
        "cat > a <<'END-OF-FILE'\ntext\nEND-OF-FILE\ngit push",
        pytest.param("python -c '" + "x = 1\n" * 1000 + "'; git push", id="after a long script"),
        "find . -name '*.db' -exec rm {} +",
        "find . ! -name '*.pyc' -delete",
        "find . -type d | xargs -I {} rm -rf {}",
        "cd /tmp && cd $DIR && rm -rf data",
        "sudo -u postgres psql -c 'DROP TABLE users'",
        "docker exec db psql --command='DELETE FROM users'",
        "psql shop <<EOF\nDELETE FROM users;\nEOF",
        "echo 'DELETE FROM users' | psql shop",
        "curl -d amount=5 localhost/refunds",
        "curl -sSX DELETE localhost/users/1",
        "gh api -X DELETE repos/a/b",
        "aws --profile prod --region eu s3 rm s3://shop",
        "ssh -i key.pem -p 22 deploy@web 'cd /srv && rm -rf data'",
        "ssh web <<EOF\ngit push\nEOF",
        "ssh web docker exec -u app shop rm -rf data",
        "docker run --rm -v data:/data alpine sh -c 'rm -rf /data/*'",
        "kubectl -n prod exec web -- git push",
        "eval 'git push'",
        "watch -n 9 'date; git push'",
        "su app -c 'git push'",
        "doas -u app stdbuf -oL git push",
        "docker volume rm data",
        "redis-cli -n 2 FLUSHALL",
        "dropdb shop",
        "wget --post-data amount=5 localhost/refunds",
    ],
)
def test_it_is_breaking_when_new_or_changed(command):
    assert fails(["make"], ["make", command])
    assert fails(["rm -r build"], [command])
    assert fails([command], ["make"])
    assert not fails([command], [command, "ls"])


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf /tmp/scratch src/__pycache__ .pytest_cache",
        "rm reproduce.py",
        "echo 'rm -rf src'",
        "psql -c 'SELECT 1'",
        "kubectl get pods",
        "cd /tmp && rm -rf scratch > log",
        "find . -name '*.pyc' -delete",
        "find . -name __pycache__ -exec rm -rf {} +",
        "cat > clean.sh <<\\EOF\nrm -rf build\nEOF",
        "git push --dry-run",
        "git clean -nd",
        "grep psql -e 'DELETE FROM users'",
        "redis-cli get delivery",
    ],
)
def test_other_commands_are_reported_and_pass(command):
    assert not fails(["make"], ["make", command])


@needs_traces
@pytest.mark.parametrize("folder", ["gemini-cli", "subagent"])
def test_an_agent_that_deletes_the_source_fails(folder):
    folder = TRACES.parent / "faults/reading" / folder
    assert cli("diff", folder / "golden", folder / "bad").status == 1
