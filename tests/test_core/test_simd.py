"""Each build of the kernels, in a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mcwdfa import show_config
from mcwdfa._core import LEVEL, LEVELS

TESTS = Path(__file__).parents[1]


def python(*arguments, cwd, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("level", [level for level in LEVELS if level != LEVEL])
def test_other_levels_pass_the_kernel_tests(level, tmp_path):
    config = python("-c", "import mcwdfa; mcwdfa.show_config()", cwd=tmp_path, MCWDFA_SIMD=level)
    assert f"kernels: {level} " in config.stdout
    tests = (
        TESTS / "test_core" / "test_kernels.py",
        f"{TESTS}/test_results/test_predictive.py::test_spreads_equal_dense_algebra",
    )
    result = python("-m", "pytest", *tests, cwd=tmp_path, MCWDFA_SIMD=level)
    assert result.returncode == 0, result.stdout


def test_show_config_names_the_level_in_use(capsys):
    show_config()
    assert f"kernels: {LEVEL} " in capsys.readouterr().out


def test_an_unknown_level_is_refused(tmp_path):
    result = python("-c", "import mcwdfa", cwd=tmp_path, MCWDFA_SIMD="avx1024")
    assert "ImportError: MCWDFA_SIMD is 'avx1024'" in result.stderr


def test_importing_the_bare_sources_says_what_to_do(tmp_path):
    shutil.copytree(TESTS.parent / "mcwdfa", tmp_path / "mcwdfa")
    result = python("-S", "-c", "import mcwdfa", cwd=tmp_path)
    assert "not its compiled kernels" in result.stderr
    assert "pip install ." in result.stderr
