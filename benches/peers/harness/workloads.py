"""Every workload, with its peer and what both sides must reach."""

from collections.abc import Mapping
from functools import partial
from itertools import permutations
from typing import Protocol

from .alone import Alone, Published
from .builds import build_poulpy, install_openfhe, install_seal
from .gwas import IdashGwas
from .races import (
    Arithmetic,
    Bootstrap,
    Crossing,
    ExactArithmetic,
    ExternalProduct,
    Lookup,
    Peer,
)
from .report import Result


class Workload(Protocol):
    def measure(self, name: str) -> Result: ...


NO_AVX_512 = "(its wheel holds no AVX-512 code)"
OPENFHE = f"openfhe 1.6.1 {NO_AVX_512}"

POULPY = Peer("poulpy 0.10.0", build_poulpy)
SEAL = Peer(f"seal in tenseal 0.3.18 {NO_AVX_512}", install_seal)
OPENFHE_LOOKUP = Peer(OPENFHE, partial(install_openfhe, "openfhe_lookup.py"))
OPENFHE_SWITCH = Peer(OPENFHE, partial(install_openfhe, "openfhe_switching.py"))

WORKLOADS: Mapping[str, Workload] = {
    **{
        f"ckks-{op}-{n}": Arithmetic(POULPY)
        for op in ("mul", "rotate")
        for n in (14, 15, 16)
    },
    **{f"rgsw-mul-{n}": ExternalProduct(f"ckks-mul-{n}") for n in (14, 15, 16)},
    "bootstrap-15x35": Bootstrap(POULPY, min_usable_bits=525, min_bits=19),
    "bootstrap-17x35": Bootstrap(POULPY, min_usable_bits=595, min_bits=20),
    "lookup-4": Lookup(OPENFHE_LOOKUP),
    "lookup-8": Lookup(OPENFHE_LOOKUP),
    **{
        f"bfv-{op}-15{size}": ExactArithmetic(SEAL)
        for size in ("", "-largest")
        for op in ("mul", "rotate")
    },
    "bfv-rgsw-mul-15": ExternalProduct("bfv-mul-15", exact=True),
    "ckks-to-tfhe-1024": Crossing(OPENFHE_SWITCH, rounds=9),
    "tfhe-to-ckks-1024": Crossing(OPENFHE_SWITCH, our_bits=16, thread_rounds=3),
    "tfhe-to-ckks-1024-deep": Alone(1024),
    "compare-16": Crossing(OPENFHE_SWITCH, thread_rounds=3),
    "argmin-16": Crossing(OPENFHE_SWITCH, thread_rounds=3),
    "argmin-16-tournament": Alone(16),
    "ckks-to-radix-1024": Alone(1024),
    "pack-32768": Alone(32768, Published("HERMES", value_s=0.31e-3)),
    **{
        f"bridge-{a}-to-{b}": Alone(4096 if "tfhe" in (a, b) else 32768)
        for a, b in [*permutations(("ckks", "bfv", "tfhe"), 2), ("bfv", "bfv")]
    },
    "gwas-idash": IdashGwas("Kim et al.", compute_s=63.0, whole_s=100.0),
}
