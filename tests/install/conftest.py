import shutil

import pytest
from harness import ROOT, compile_program
from jobs import public_folder
from steps import must


@pytest.fixture(scope="module")
def folder():
    with public_folder() as path:
        shutil.copy(compile_program(ROOT / "examples/first.cu"), path)
        yield path


@pytest.fixture(scope="module")
def repository(folder):
    """The working tree as it is now, committed or not."""
    git = ["git", f"--git-dir={folder}/cuwarden.git", f"--work-tree={ROOT}"]
    must("git", "init", "--bare", "--initial-branch=main", folder / "cuwarden.git")
    must(*git, "add", "--all")
    must(*git, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "-")
    return f"file://{folder}/cuwarden.git"
