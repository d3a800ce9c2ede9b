"""Every workload, with its peer and what both sides must reach."""

from collections.abc import Mapping
from typing import Protocol

from .builds import build_poulpy, install_openfhe
from .gwas import IdashGwas
from .races import Arithmetic, Bootstrap, Lookup, Peer
from .report import Result


class Workload(Protocol):
    def measure(self, name: str) -> Result: ...


POULPY = Peer("poulpy 0.10.0", build_poulpy)
OPENFHE = Peer("openfhe 1.6.1 (its wheel holds no AVX-512 code)", install_openfhe)

WORKLOADS: Mapping[str, Workload] = {
    **{
        f"ckks-{op}-{n}": Arithmetic(POULPY)
        for op in ("mul", "rotate")
        for n in (14, 15, 16)
    },
    "bootstrap-15x35": Bootstrap(POULPY, min_usable_bits=525, min_bits=19),
    "bootstrap-17x35": Bootstrap(POULPY, min_usable_bits=595, min_bits=20),
    "lookup-4": Lookup(OPENFHE),
    "lookup-8": Lookup(OPENFHE),
    "gwas-idash": IdashGwas("Kim et al.", compute_s=63.0, whole_s=100.0),
}
