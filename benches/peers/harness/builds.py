"""Building our programs and installing the peers, each at a pinned version."""

import json
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from .errors import HarnessError, UnavailableError
from .programs import PEERS, ROOT, Command, output_of

CACHE = PEERS / ".cache"
OPENFHE_WHEELS = ("openfhe==1.6.1.0.22.4", "numpy==2.2.6")
SEAL_WHEELS = ("tenseal==0.3.18", "numpy==2.2.6")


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


def our_driver(workload: str) -> Command:
    """Ask first, so that no peer sets up for a race that our side cannot run."""
    if workload not in output_of([*build_ours(), "list"]).split():
        raise HarnessError(f"benches/workload has no {workload}")
    return [*build_ours(), workload]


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


def python_with(
    name: str, wheels: Sequence[str], create: Callable[[Path], None]
) -> Path:
    """The interpreter of a cached environment, which `create` makes if need be."""
    prefix = CACHE / name
    python, receipt = prefix / "bin/python", prefix / "installed.txt"
    pins = " ".join(wheels)
    if not (receipt.is_file() and receipt.read_text() == pins):
        shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted install left.
        create(prefix)
        output_of([python, "-I", "-m", "pip", "install", "--quiet", *wheels])
        receipt.write_text(pins)
    return python


def python_driver(python: Path, script: str) -> Command:
    # Like -I, these ignore the user's packages, but they let a driver import its own.
    return [python, "-E", "-s", PEERS / "python" / script]


def create_python_3_10(prefix: Path) -> None:
    """OpenFHE's wheel loads in no other version."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise UnavailableError("OpenFHE's wheel runs only on x86-64 Linux")
    if not (micromamba := shutil.which("micromamba")):
        raise UnavailableError(
            "OpenFHE needs Python 3.10 from conda-forge: "
            "install micromamba and put it on PATH"
        )
    create: Command = [micromamba, "create", "--yes", "--quiet", "--prefix", prefix]
    channel = ["--override-channels", "--channel", "conda-forge"]
    output_of([*create, *channel, "python=3.10", "pip"])


def create_venv(prefix: Path) -> None:
    output_of([sys.executable, "-m", "venv", prefix])


def install_openfhe(script: str) -> Command:
    python = python_with("openfhe", OPENFHE_WHEELS, create_python_3_10)
    return python_driver(python, script)


def install_seal() -> Command:
    return python_driver(python_with("seal", SEAL_WHEELS, create_venv), "seal_bfv.py")
