"""The iDASH 2018 GWAS, against a stated baseline."""

import csv
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist, median

from .builds import build_ours, cargo_build
from .errors import HarnessError, UnavailableError
from .programs import ROOT, Command, number, output_of, thread_limit, wait_for_peak_rss
from .report import Result

IDASH = ROOT.parent / "shared/data/gwas/idash2018"
APP_RUNS = 3
MAX_Z_ERROR = 0.02
REFERENCE_YARDSTICK_S = 110e-6


def wall_time_and_peak_rss(command: Command) -> tuple[float, int]:
    """Run `command`; return its seconds and its peak resident bytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=sys.stderr) as process:
        peak_rss = wait_for_peak_rss(process, str(command[0]))
    return time.perf_counter() - start, peak_rss


def worst_z_error(result: Path, p_values: Path) -> float:
    # The lower tail keeps its precision, where 1 - p/2 rounds to 1 for a tiny p.
    normal = NormalDist()
    expected = [-normal.inv_cdf(float(p) / 2) for p in p_values.read_text().split()]
    with result.open(newline="") as file:
        actual = [
            number(row.get("Z_STAT") or "", f"Z_STAT of variant {index}")
            for index, row in enumerate(csv.DictReader(file, delimiter="\t"), 1)
        ]
    if len(actual) != len(expected):
        raise HarnessError(f"the result has {len(actual)} rows, not {len(expected)}")
    return max(abs(abs(z) - want) for z, want in zip(actual, expected, strict=True))


@dataclass(frozen=True)
class GwasRun:
    compute_s: float
    whole_s: float
    peak_rss_bytes: int
    input_bytes: int
    z_error: float


def run_idash(program: Path) -> GwasRun:
    with tempfile.TemporaryDirectory() as folder:
        timings_file, result = Path(folder, "timings.json"), Path(folder, "result.tsv")
        whole_s, peak_rss = wall_time_and_peak_rss(
            [
                *(program, "run", "--matrix", IDASH / "snpMat.txt"),
                *("--pheno", IDASH / "covariates.csv", "--pheno-name", "condition(y)"),
                *("--covar", IDASH / "covariates.csv"),
                *("--covar-name", "age,weight,height", "--impute-covariates"),
                *("--threads", "2", "--timings", timings_file, "--out", result),
            ]
        )
        timings = json.loads(timings_file.read_text())
        error = worst_z_error(result, IDASH / "Plain_Pvals.txt")
    if error > MAX_Z_ERROR:
        raise HarnessError(f"Z is off by {error:.3g}, and {MAX_Z_ERROR} is the limit")
    compute_s, input_bytes = timings["compute_s"], timings["input_bytes"]
    return GwasRun(compute_s, whole_s, peak_rss, input_bytes, error)


@dataclass(frozen=True)
class IdashGwas:
    """The iDASH 2018 logistic GWAS on two threads, against a stated baseline."""

    baseline: str
    compute_s: float
    whole_s: float

    def measure(self, name: str) -> Result:
        for file in ("snpMat.txt", "covariates.csv", "Plain_Pvals.txt"):
            if not (IDASH / file).is_file():
                raise UnavailableError(f"{IDASH / file} is missing")
        program = cargo_build("chimera-gwas", ["-p", "chimera-gwas"])
        yardstick = output_of([*build_ours(), "yardstick"], env=thread_limit(1))
        yardstick_s = number(yardstick, "the yardstick")
        scale = max(1.0, yardstick_s / REFERENCE_YARDSTICK_S)

        runs = [run_idash(program) for _ in range(APP_RUNS)]
        whole_s = median(run.whole_s for run in runs)
        peak_rss = median(run.peak_rss_bytes for run in runs)
        input_bytes = median(run.input_bytes for run in runs)
        z_error = max(run.z_error for run in runs)
        details = {
            "ours_whole_s": whole_s,
            "peer_whole_s": self.whole_s * scale,
            "peak_rss_bytes": peak_rss,
            "input_bytes": input_bytes,
            "worst_z_error": z_error,
            "yardstick_s": yardstick_s,
            "baseline_scale": scale,
        }
        note = (
            f"whole run {whole_s:.1f} s against {self.whole_s * scale:.0f}; "
            f"peak {peak_rss / 2**20:.0f} MiB; input {input_bytes / 1e6:.1f} MB; "
            f"Z within {z_error:.2g}; yardstick {yardstick_s * 1e6:.0f} us, "
            f"baseline x{scale:.2f}"
        )
        compute_s = median(run.compute_s for run in runs)
        peer = f"{self.baseline} (stated baseline, not run)"
        return Result(name, compute_s, peer, self.compute_s * scale, details, note)
