"""Fits by R's mclust and flexmix."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

SCRIPT = Path(__file__).with_name("peers.R")


def evaluate(expression):
    command = ["Rscript", "-e", f"cat({expression})"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def installed():
    if not shutil.which("Rscript"):
        return []
    return [name for name in ("mclust", "flexmix") if evaluate(f"system.file(package='{name}')")]


def describe(packages):
    """The versions, and the BLAS, on which R's times depend greatly."""
    versions = ", ".join(
        name + evaluate(f"'', format(packageVersion('{name}'))") for name in packages
    )
    return versions + evaluate("',', R.version.string, 'with', sessionInfo()$BLAS")


def fit(package, data, limit):
    """Seconds and adjusted Rand index, or in words why there are none.

    X and Y go to R as raw doubles. After each run, R writes its best time and then the labels.
    """
    with tempfile.TemporaryDirectory() as folder:
        data.X.tofile(Path(folder, "X"))
        data.Y.tofile(Path(folder, "Y"))
        sizes = *data.X.shape, data.Y.shape[1], data.G
        command = ["Rscript", SCRIPT, package, folder, *map(str, sizes)]
        # R's own time limit cannot interrupt compiled code.
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()  # the data are loaded
            try:
                process.wait(limit)
                missing = "failed"
            except subprocess.TimeoutExpired:
                process.kill()
                missing = f"over {limit:g} s"
        if not Path(folder, "result").exists():
            return missing
        result = np.fromfile(Path(folder, "result"))
    return result[0], adjusted_rand_score(data.labels, result[1:].astype(int))
