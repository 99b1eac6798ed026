"""The real binary, and runs to export. Build first, with `cargo build --workspace`."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARIES = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"


def tautline(*arguments):
    command = [BINARIES / "tautline", *map(str, arguments)]
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, timeout=120
    ).stdout


class Run:
    """A trace, with what `analyze` says of it."""

    def __init__(self, path, folder):
        self.path, self.folder = path, folder

    def analysis(self, *flags):
        return json.loads(
            tautline("analyze", self.path, "--format", "json", "--epochs", *flags)
        )

    def export(self, to, name, *flags):
        tautline("export", self.path, "--to", to, "-o", self.folder / name, *flags)
        return self.folder / name


@pytest.fixture
def relay(tmp_path):
    """Parse runs for 10 ms on worker 0, a message flies for 2, and Join runs for 8 on worker 1."""
    return Run(ROOT / "tests/cases/relay.jsonl", tmp_path)


@pytest.fixture
def barrier(tmp_path):
    """Three workers and two epochs."""
    return Run(ROOT / "tests/cases/barrier.jsonl", tmp_path)


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "run"
    tautline(
        "record", "-o", path, "--", BINARIES / "iterate-reduce", "-w2", "--epochs", 6
    )
    return path


@pytest.fixture
def real(recording, tmp_path):
    """A differential program with nested scopes."""
    return Run(recording, tmp_path)


@pytest.fixture
def renamed(relay, tmp_path):
    """Makes the relay with another name for Parse."""

    def rename(name):
        path = tmp_path / "renamed.jsonl"
        path.write_text(relay.path.read_text().replace('"Parse"', json.dumps(name)))
        return Run(path, tmp_path)

    return rename
