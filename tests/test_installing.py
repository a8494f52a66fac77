"""The demo runs outside the checkout, however the package was installed."""

import shutil
import subprocess
import sys

import pytest

from tests.support import PROJECT
from tests.terminal import ENTER, Terminal


def python(*args):
    subprocess.run([sys.executable, *map(str, args)], check=True, capture_output=True)


def from_wheel(source, scratch):
    python(
        "-m", "build", "--no-isolation", "--outdir", scratch / "dist", source
    )  # by way of an sdist
    return next((scratch / "dist").glob("*.whl"))


def from_git(source, scratch):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [from_wheel, from_git])
def test_the_installed_demo_runs(tmp_path, package):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(PROJECT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests"))
    requirement = package(source, tmp_path)
    python(
        "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, requirement
    )
    shutil.rmtree(source)
    env = {"PYTHONPATH": str(site)}
    where = [sys.executable, "-c", "from tuireview.resources import *; print(shipped('themes'))"]
    assert str(site) in subprocess.check_output(where, env=env, cwd=tmp_path, text=True)
    with Terminal("demo", command=str(site / "bin/tuireview"), cwd=tmp_path, env=env) as terminal:
        terminal.shows("Can I swap?").press("/amount", ENTER, "a", "meant", ENTER).shows("Accepted")
        assert "scratch copy" in terminal.quit()
