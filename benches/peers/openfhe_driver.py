"""OpenFHE's side of the peer harness. The protocol is in README.md.

Five numbers after the workload replace its tuned settings, in the order of `Settings`.
"""

import argparse
import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, fields

import openfhe as fhe  # type: ignore[import-not-found]

VALUES = 1 << 16
# Each value is one coefficient, so the ring is full.
DEGREE, SLOTS = VALUES, VALUES // 2
# A uniform ternary secret, with a sparse one only around the modulus raise.
SECRET = fhe.SPARSE_ENCAPSULATED
HERMITE_ORDER = 1
# Encrypting at a larger modulus and switching down leaves only rounding noise.
FRESH_MODULUS = 1 << 60


@dataclass(frozen=True)
class Settings:
    prime_bits: int
    digits: int
    to_slots_levels: int
    to_coeffs_levels: int
    # The series is divided by this, and the result multiplied by it.
    series_scale: int


WORKLOADS = {
    "lookup-4": (4, Settings(40, 1, 3, 3, 2)),
    "lookup-8": (8, Settings(47, 3, 3, 3, 32)),
}


class Lookup:
    """One table applied to every coefficient of a ciphertext by `EvalFBT`."""

    def __init__(self, bits: int, settings: Settings) -> None:
        self.bits, self.settings = bits, settings
        self.size, self.modulus = 1 << bits, 1 << settings.prime_bits
        rng = random.Random(1)
        table = [rng.getrandbits(bits) for _ in range(self.size)]
        values = [rng.getrandbits(bits) for _ in range(VALUES)]
        self.expected = [table[value] for value in values]

        start = time.perf_counter()
        self.series = fhe.GetHermiteTrigCoefficients(
            lambda x: table[x % self.size],
            self.size,
            HERMITE_ORDER,
            settings.series_scale,
        )
        self.make_context()
        self.make_keys()
        self.setup_s = time.perf_counter() - start

        self.encrypt(values)
        self.evaluate()  # Warm-up: first touch of new memory is slow.

    @property
    def level_budget(self) -> list[int]:
        return [self.settings.to_slots_levels, self.settings.to_coeffs_levels]

    def make_context(self) -> None:
        """Use the shortest chain: no level is left after the lookup."""
        prime_bits = self.settings.prime_bits
        self.depth = fhe.CryptoContext.GetFBTDepth(
            self.level_budget, self.series, self.size, HERMITE_ORDER, SECRET, prime_bits
        )
        parameters = fhe.CCParamsCKKSRNS()
        # With the degree fixed, OpenFHE refuses a modulus above the 128-bit bound.
        parameters.SetSecurityLevel(fhe.HEStd_128_classic)
        parameters.SetRingDim(DEGREE)
        parameters.SetBatchSize(SLOTS)
        parameters.SetSecretKeyDist(SECRET)
        parameters.SetMultiplicativeDepth(self.depth)
        parameters.SetScalingTechnique(fhe.FIXEDMANUAL)
        parameters.SetFirstModSize(prime_bits)
        parameters.SetScalingModSize(prime_bits)
        parameters.SetNumLargeDigits(self.settings.digits)
        self.context = fhe.GenCryptoContext(parameters)
        for feature in (
            fhe.PKE,
            fhe.KEYSWITCH,
            fhe.LEVELEDSHE,
            fhe.ADVANCEDSHE,
            fhe.FHE,
        ):
            self.context.Enable(feature)

    def make_keys(self) -> None:
        self.keys = self.context.KeyGen()
        self.context.EvalFBTSetup(
            self.series,
            numSlots=SLOTS,
            PIn=self.size,
            POut=self.size,
            Bigq=self.modulus,
            pubKey=self.keys.publicKey,
            dim1=[0, 0],
            levelBudget=self.level_budget,
            order=HERMITE_ORDER,
        )
        self.context.EvalBootstrapKeyGen(self.keys.secretKey, SLOTS)
        self.context.EvalMultKeyGen(self.keys.secretKey)

    def encrypt(self, values: list[int]) -> None:
        rlwe, secret = fhe.SchemeletRLWEMP, self.keys.secretKey
        self.base = rlwe.GetElementParams(secret, self.depth)
        fresh = rlwe.EncryptCoeff(values, FRESH_MODULUS, self.size, secret, self.base)
        rlwe.ModSwitch(fresh, self.modulus, FRESH_MODULUS)
        self.input = rlwe.ConvertRLWEToCKKS(
            self.context, fresh, self.keys.publicKey, self.modulus, SLOTS, self.depth
        )
        self.input_scale = rlwe.GetQPrime(self.keys.publicKey, 0)

    def evaluate(self) -> float:
        """The timed operation; returns its seconds."""
        start = time.perf_counter()
        self.output = self.context.EvalFBT(
            self.input,
            self.series,
            digitBitSize=self.bits,
            initialScaling=self.input_scale,
            postScaling=self.settings.series_scale,
            order=HERMITE_ORDER,
        )
        return time.perf_counter() - start

    def wrong(self) -> int:
        """Decrypt the latest output and count the values that differ from the table."""
        rlwe, secret = fhe.SchemeletRLWEMP, self.keys.secretKey
        result = rlwe.ConvertCKKSToRLWE(self.output, self.modulus)
        signed: list[int] = rlwe.DecryptCoeff(
            result, self.modulus, self.size, secret, self.base, SLOTS, VALUES
        )
        pairs = zip(signed, self.expected, strict=True)
        return sum(value % self.size != expected for value, expected in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("settings", nargs="*", type=int)
    args = parser.parse_args()
    bits, settings = WORKLOADS[args.workload]
    if args.settings:
        names = [field.name for field in fields(Settings)]
        if len(args.settings) != len(names):
            parser.error(f"settings are {len(names)} numbers: {', '.join(names)}")
        settings = Settings(*args.settings)

    lookup = Lookup(bits, settings)
    print(f"openfhe {args.workload}: depth {lookup.depth}, {settings}", file=sys.stderr)
    print("ready", flush=True)
    answers: dict[str, Callable[[], float]] = {
        "time": lookup.evaluate,
        "wrong": lookup.wrong,
        "setup": lambda: lookup.setup_s,
    }
    for request in map(str.strip, sys.stdin):
        if request not in answers:
            sys.exit(f"unknown request {request!r}: expected {', '.join(answers)}")
        print(answers[request](), flush=True)


if __name__ == "__main__":
    main()
