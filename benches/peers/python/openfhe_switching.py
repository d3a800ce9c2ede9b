"""OpenFHE's side of the crossings between CKKS and FHEW, its form of TFHE."""

import random
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import openfhe as fhe  # type: ignore[import-not-found]
from openfhe_context import ckks_context
from protocol import Timed, checks, command_line, serve

RANGE = 1 << 17
# The smallest LWE modulus that has room for 17 bits above OpenFHE's noise bound.
LWE_BITS = 25


@dataclass(frozen=True)
class Settings:
    log_degree: int
    depth: int
    first_bits: int
    prime_bits: int
    digits: int
    # Of the linear transform that costs most. With 0, OpenFHE chooses.
    baby_steps: int


class Crossing(ABC):
    """Keys and inputs for `count` values."""

    count: int
    # With fixed scaling, the sine on the way into CKKS loses two more bits.
    scaling = fhe.FLEXIBLEAUTO

    def __init__(self, settings: Settings) -> None:
        self.settings, self.random = settings, random.Random(1)
        self.context = ckks_context(
            degree=1 << settings.log_degree,
            slots=self.count,
            depth=settings.depth,
            first_bits=settings.first_bits,
            prime_bits=settings.prime_bits,
            digits=settings.digits,
            scaling=self.scaling,
        )
        self.context.Enable(fhe.SCHEMESWITCH)
        self.keys = self.context.KeyGen()
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Make the switching keys and the inputs."""

    @abstractmethod
    def evaluate(self) -> Any:
        """The timed step."""

    @abstractmethod
    def errors(self, output: Any) -> list[float]:
        """Decrypt `output`, and give each value less what it should be."""

    def switching_parameters(self) -> Any:
        parameters = fhe.SchSwchParams()
        parameters.SetSecurityLevelCKKS(fhe.HEStd_128_classic)
        parameters.SetSecurityLevelFHEW(fhe.STD128)
        parameters.SetCtxtModSizeFHEWLargePrec(LWE_BITS)
        parameters.SetNumSlotsCKKS(self.count)
        parameters.SetNumValues(self.count)
        return parameters

    def encrypt_integers(self) -> tuple[list[int], Any]:
        """Distinct integers, encrypted as fractions of their range to save modulus."""
        values = self.random.sample(range(RANGE), self.count)
        plaintext = self.context.MakeCKKSPackedPlaintext([x / RANGE for x in values])
        return values, self.context.Encrypt(self.keys.secretKey, plaintext)

    def slot_errors(self, ciphertext: Any, expected: Sequence[int]) -> list[float]:
        plaintext = self.context.Decrypt(self.keys.secretKey, ciphertext)
        slots = plaintext.GetRealPackedValue()[: self.count]
        return [x - y for x, y in zip(slots, expected, strict=True)]


class CkksToTfhe(Crossing):
    count = 1024
    scaling = fhe.FIXEDMANUAL  # Flexible scaling needs a third prime.

    def prepare(self) -> None:
        parameters = self.switching_parameters()
        parameters.SetBStepLTrCKKStoFHEW(self.settings.baby_steps)
        self.lwe_secret = self.context.EvalCKKStoFHEWSetup(parameters)
        self.context.EvalCKKStoFHEWKeyGen(self.keys, self.lwe_secret)
        self.context.EvalCKKStoFHEWPrecompute(1.0)
        self.values, self.input = self.encrypt_integers()

    def evaluate(self) -> Any:
        return self.context.EvalCKKStoFHEW(self.input, self.count)

    def errors(self, output: Any) -> list[float]:
        # Decrypting at the finest plaintext modulus shows the noise too.
        lwe, finest = self.context.GetBinCCForSchemeSwitch(), 1 << (LWE_BITS - 1)
        phases = [lwe.Decrypt(self.lwe_secret, x, finest) / finest for x in output]
        pairs = zip(phases, self.values, strict=True)
        return [((phase - x / RANGE + 0.5) % 1 - 0.5) * RANGE for phase, x in pairs]


class TfheToCkks(Crossing):
    count = 1024

    def prepare(self) -> None:
        # The cost grows with the LWE dimension, and no 128-bit set has a smaller one.
        self.lwe = fhe.BinFHEContext()
        self.lwe.GenerateBinFHEContext(fhe.STD128)
        secret = self.lwe.KeyGen()
        self.context.EvalFHEWtoCKKSSetup(self.lwe, self.count)
        self.context.EvalFHEWtoCKKSKeyGen(
            self.keys, secret, self.count, self.count, self.settings.baby_steps
        )
        self.bits = [self.random.getrandbits(1) for _ in range(self.count)]
        self.input = [self.lwe.Encrypt(secret, bit, fhe.FRESH) for bit in self.bits]

    def evaluate(self) -> Any:
        return self.context.EvalFHEWtoCKKS(
            self.input, self.count, self.count, dim1=self.settings.baby_steps
        )

    def errors(self, output: Any) -> list[float]:
        return self.slot_errors(output, self.bits)


class RoundTrip(Crossing):
    """Signs of differences, taken in FHEW and brought back."""

    count = 16

    def make_keys(self, argmin: bool) -> None:
        parameters = self.switching_parameters()
        parameters.SetBStepLTrFHEWtoCKKS(self.settings.baby_steps)
        parameters.SetComputeArgmin(argmin)
        secret = self.context.EvalSchemeSwitchingSetup(parameters)
        self.context.EvalSchemeSwitchingKeyGen(self.keys, secret)
        # A difference lies between -1 and 1, and has to fill one turn of the torus.
        self.context.EvalCKKStoFHEWPrecompute(0.5)


class Compare(RoundTrip):
    def prepare(self) -> None:
        self.make_keys(argmin=False)
        (x, self.x), (y, self.y) = self.encrypt_integers(), self.encrypt_integers()
        self.less = [int(a < b) for a, b in zip(x, y, strict=True)]

    def evaluate(self) -> Any:
        count = self.count
        return self.context.EvalCompareSchemeSwitching(self.x, self.y, count, count)

    def errors(self, output: Any) -> list[float]:
        return self.slot_errors(output, self.less)


class Argmin(RoundTrip):
    def prepare(self) -> None:
        self.make_keys(argmin=True)
        self.values, self.input = self.encrypt_integers()

    def evaluate(self) -> Any:
        return self.context.EvalMinSchemeSwitching(
            self.input, self.keys.publicKey, self.count, self.count
        )

    def errors(self, output: Any) -> list[float]:
        _minimum, one_hot = output
        least = min(self.values)
        return self.slot_errors(one_hot, [int(x == least) for x in self.values])


WORKLOADS: dict[str, tuple[type[Crossing], Settings]] = {
    "ckks-to-tfhe-1024": (CkksToTfhe, Settings(13, 1, 50, 45, 2, 0)),
    "tfhe-to-ckks-1024": (TfheToCkks, Settings(15, 12, 45, 40, 2, 0)),
    "compare-16": (Compare, Settings(15, 12, 45, 40, 2, 0)),
    "argmin-16": (Argmin, Settings(15, 17, 38, 35, 3, 0)),
}


def main() -> None:
    name, settings = command_line({name: w[1] for name, w in WORKLOADS.items()})
    start = time.perf_counter()
    crossing = WORKLOADS[name][0](settings)
    setup_s = time.perf_counter() - start
    print(f"openfhe {name}: {settings}", file=sys.stderr)
    timed = Timed(crossing.evaluate)
    serve(
        {
            "time": timed.seconds,
            "setup": lambda: setup_s,
            **checks(lambda: crossing.errors(timed.output)),
        }
    )


if __name__ == "__main__":
    main()
