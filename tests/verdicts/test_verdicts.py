"""When a pytest suite counts as passed, failed or skipped."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import daemon as daemons

RUNNER = Path(daemons.__file__).with_name("run_pytest.py")
PASSED, FAILED, INTERRUPTED, EMPTY, SKIPPED = 0, 1, 2, 5, 77

PASS = "def test_pass(): assert 1"
FAIL = "def test_fail(): assert 0"
NO_LMP = "def test_lmp(): pytest.skip('no lmp')"
NO_GPU = f"def test_gpu(): pytest.skip({daemons.NO_GPU!r})"


@pytest.mark.parametrize(
    ("needed", "lines", "verdict"),
    [
        ("os", [PASS], PASSED),
        ("os", [PASS, NO_LMP], PASSED),
        ("os", [NO_LMP], SKIPPED),
        ("os", [PASS, NO_GPU], SKIPPED),
        ("os", ["pytest.importorskip('absent_module')", PASS], SKIPPED),
        ("os,absent_module", ["import absent_module", PASS], SKIPPED),
        ("os", [FAIL, NO_GPU, NO_LMP], FAILED),
        ("os", ["import absent_module", PASS], INTERRUPTED),
        ("os", [], EMPTY),
    ],
)
def test_verdict(tmp_path, needed, lines, verdict):
    (tmp_path / "test_it.py").write_text("\n".join(["import pytest", *lines]))
    command = [sys.executable, RUNNER, needed, "-p", "no:cacheprovider", tmp_path]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == verdict


@pytest.mark.parametrize("has_module", [False, True])
@pytest.mark.parametrize("has_gpu", [False, True])
def test_a_cuda_daemon_that_crashes_is_a_failure(
    tmp_path, monkeypatch, has_module, has_gpu
):
    (tmp_path / "bin").mkdir()
    for program in (tmp_path / "bin/coulombd", tmp_path / "bin/coulomb"):
        program.write_text("#!/bin/sh\nkill -KILL $$\n")
        program.chmod(0o700)
    (tmp_path / "lib/coulombd").mkdir(parents=True)
    if has_module:
        (tmp_path / "lib/coulombd/cuda.so").touch()
    if has_gpu:
        (tmp_path / "gpu").touch()
    monkeypatch.setattr(daemons, "GPU_DEVICES", [tmp_path / "gpu"])

    skip, failure = pytest.skip.Exception, pytest.fail.Exception
    with pytest.raises((skip, failure)) as raised, daemons.Daemon(tmp_path, "cuda"):
        pass
    assert raised.type is (failure if has_module and has_gpu else skip)
