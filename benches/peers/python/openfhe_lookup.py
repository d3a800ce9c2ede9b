"""OpenFHE's side of the lookups."""

import random
import sys
import time
from dataclasses import dataclass
from typing import Any

import openfhe as fhe  # type: ignore[import-not-found]
from openfhe_context import ckks_context
from protocol import Timed, command_line, serve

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


TUNED = {
    "lookup-4": Settings(40, 1, 3, 3, 2),
    "lookup-8": Settings(47, 3, 3, 3, 32),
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

    @property
    def level_budget(self) -> list[int]:
        return [self.settings.to_slots_levels, self.settings.to_coeffs_levels]

    def make_context(self) -> None:
        """Use the shortest chain: no level is left after the lookup."""
        prime_bits = self.settings.prime_bits
        self.depth = fhe.CryptoContext.GetFBTDepth(
            self.level_budget, self.series, self.size, HERMITE_ORDER, SECRET, prime_bits
        )
        self.context = ckks_context(
            degree=DEGREE,
            slots=SLOTS,
            depth=self.depth,
            first_bits=prime_bits,
            prime_bits=prime_bits,
            digits=self.settings.digits,
            secret=SECRET,
        )
        self.context.Enable(fhe.FHE)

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

    def evaluate(self) -> Any:
        return self.context.EvalFBT(
            self.input,
            self.series,
            digitBitSize=self.bits,
            initialScaling=self.input_scale,
            postScaling=self.settings.series_scale,
            order=HERMITE_ORDER,
        )

    def wrong(self, output: Any) -> int:
        """Decrypt `output` and count the values that differ from the table."""
        rlwe, secret = fhe.SchemeletRLWEMP, self.keys.secretKey
        result = rlwe.ConvertCKKSToRLWE(output, self.modulus)
        signed: list[int] = rlwe.DecryptCoeff(
            result, self.modulus, self.size, secret, self.base, SLOTS, VALUES
        )
        pairs = zip(signed, self.expected, strict=True)
        return sum(value % self.size != expected for value, expected in pairs)


def main() -> None:
    workload, settings = command_line(TUNED)
    lookup = Lookup(int(workload.removeprefix("lookup-")), settings)
    timed = Timed(lookup.evaluate)
    timed.seconds()  # Warm-up: first touch of new memory is slow.
    print(f"openfhe {workload}: depth {lookup.depth}, {settings}", file=sys.stderr)
    serve(
        {
            "time": timed.seconds,
            "wrong": lambda: lookup.wrong(timed.output),
            "setup": lambda: lookup.setup_s,
        }
    )


if __name__ == "__main__":
    main()
