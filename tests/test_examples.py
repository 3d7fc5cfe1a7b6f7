import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]


def run_example(name, arguments, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(ROOT / "examples" / name, run_name="__main__")
    return capsys.readouterr().out


def held_out_r2(output):
    return float(re.search(r"Held-out R²: (\S+)", output)[1])


def test_quickstart(monkeypatch, capsys):
    output = run_example("quickstart.py", [], monkeypatch, capsys)
    assert "mean radius" in output
    assert held_out_r2(output) > 0.8


@pytest.mark.filterwarnings("ignore::mcwdfa.GridEdgeWarning")
def test_crime(data_folder, monkeypatch, capsys, tmp_path):
    arguments = [data_folder / "crime_unnormalized.csv", "--figures", tmp_path]
    output = run_example("crime.py", arguments, monkeypatch, capsys)
    assert len(list(tmp_path.glob("*.png"))) == 8
    assert "1901 communities, 102 predictors, 8 responses" in output
    assert "medIncome" in output
    assert held_out_r2(output) > 0.4


@pytest.mark.parametrize("page", ["README.md", "docs/choosing.md", "docs/uncertainty.md"])
def test_the_code_in_the_docs_runs(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    namespace = {}
    exec("\n".join(blocks), namespace)
    fitted = namespace.get("model") or namespace["search"]
    assert fitted.score(namespace["X"], namespace["Y"]) > 0.5


def test_parquet(tmp_path):
    script = ROOT / "examples" / "parquet.py"
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert float(re.search(r"R²: (\S+)", result.stdout)[1]) > 0.6


def test_the_page_on_biclustering_runs():
    page = (ROOT / "docs" / "biclustering.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], namespace := {})
    plt.close("all")
    assert namespace["search"].best_params_["n_components"] == 3
