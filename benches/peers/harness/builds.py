"""Building our programs and installing the peers, each at a pinned version."""

import json
import platform
import re
import shutil
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from .errors import HarnessError, UnavailableError
from .programs import PEERS, ROOT, Command, output_of

CACHE = PEERS / ".cache"
OPENFHE_WHEELS = ("openfhe==1.6.1.0.22.4", "numpy==2.2.6")


def cargo_build(
    target: str, args: Command, cwd: Path = ROOT, env: Mapping[str, str] | None = None
) -> Path:
    """Build in release mode and return wherever cargo put the executable `target`."""
    command = ["cargo", "build", "--release", *args]
    command.append("--message-format=json-render-diagnostics")
    for line in output_of(command, cwd, env).splitlines():
        message = json.loads(line) if line.startswith("{") else {}
        if message.get("executable") and message["target"]["name"] == target:
            return Path(message["executable"])
    raise HarnessError(f"cargo built no executable named {target}")


@cache
def build_ours() -> Command:
    args = ["-p", "chimera-he", "--example", "peer_driver"]
    return [cargo_build("peer_driver", args)]


def respelled_poulpy_core(package: Path) -> Path:
    """Copy poulpy-core into the cache, in a spelling that rustc 1.95 accepts.

    That compiler rejects `Enum::<T>::Variant { .. }` if the enum has a lifetime.
    `Enum::Variant::<T> { .. }` means the same. Four expressions are affected.
    """
    copy = CACHE / "poulpy-core-0.10.0"
    if copy.exists():
        return copy
    command = ["cargo", "metadata", "--locked", "--format-version=1"]
    packages = json.loads(output_of(command, package))["packages"]
    manifest = next(p["manifest_path"] for p in packages if p["name"] == "poulpy-core")
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as staging:
        staged = Path(staging, copy.name)
        shutil.copytree(Path(manifest).parent, staged)
        source = staged / "src/reference/operations/glwe.rs"
        pattern = rb"(MulLeft|MulRight)(::<.*>)::Prepared \{"
        source.write_bytes(re.sub(pattern, rb"\1::Prepared\2 {", source.read_bytes()))
        staged.rename(copy)
    return copy


@cache
def build_poulpy() -> Command:
    package = PEERS / "poulpy"
    # Unlike [patch], a `paths` override leaves Cargo.lock as it is.
    override = json.dumps([str(respelled_poulpy_core(package))], ensure_ascii=False)
    driver = cargo_build(
        "poulpy-driver",
        ["--locked", "--target-dir", CACHE / "poulpy", "--config", f"paths={override}"],
        package,
        # Poulpy uses the unstable f128, and chooses its instructions at compile time.
        {"RUSTC_BOOTSTRAP": "1", "RUSTFLAGS": "-C target-cpu=native"},
    )
    return [driver]


@cache
def install_openfhe() -> Command:
    """Install the wheel, which loads only in Python 3.10, beside that interpreter."""
    prefix = CACHE / "openfhe"
    python, receipt = prefix / "bin/python", prefix / "installed.txt"
    pins = " ".join(OPENFHE_WHEELS)
    if not (receipt.is_file() and receipt.read_text() == pins):
        if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
            raise UnavailableError("OpenFHE's wheel runs only on x86-64 Linux")
        if not (micromamba := shutil.which("micromamba")):
            raise UnavailableError(
                "OpenFHE needs Python 3.10 from conda-forge: "
                "install micromamba and put it on PATH"
            )
        shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted install left.
        create: Command = [micromamba, "create", "--yes", "--quiet", "--prefix", prefix]
        channel = ["--override-channels", "--channel", "conda-forge"]
        output_of([*create, *channel, "python=3.10", "pip"])
        output_of([python, "-I", "-m", "pip", "install", "--quiet", *OPENFHE_WHEELS])
        receipt.write_text(pins)
    return [python, "-I", PEERS / "openfhe_driver.py"]
