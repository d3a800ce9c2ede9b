"""SEAL's side of the BFV workloads, at the cheapest modulus that reaches a depth."""

import random
import sys
from dataclasses import dataclass
from statistics import median
from typing import Any

from protocol import Timed, checks, command_line, serve
from tenseal import sealapi as seal  # type: ignore

DEGREE, PLAIN_MODULUS = 1 << 15, 65537
MAX_MODULUS_BITS, PRIME_BITS = 868, 60
# A squaring multiplies the noise by more than t * N / 16, so fewer primes cannot do.
LEAST_BITS_A_SQUARING = 27
BATCH_S = 0.2


@dataclass(frozen=True)
class Settings:
    depth: int


class Bfv:
    """A context whose ciphertexts have `primes` primes, with one more for its keys."""

    def __init__(self, primes: int) -> None:
        # SEAL's time depends on the number of primes alone, so each is of full size.
        special = min(PRIME_BITS, MAX_MODULUS_BITS - primes * PRIME_BITS)
        self.prime_bits = [PRIME_BITS] * primes + [special]
        parameters = seal.EncryptionParameters(seal.SCHEME_TYPE.BFV)
        parameters.set_poly_modulus_degree(DEGREE)
        parameters.set_coeff_modulus(seal.CoeffModulus.Create(DEGREE, self.prime_bits))
        parameters.set_plain_modulus(PLAIN_MODULUS)
        self.context = seal.SEALContext(parameters, False, seal.SEC_LEVEL_TYPE.TC128)
        self.encoder = seal.BatchEncoder(self.context)
        self.evaluator = seal.Evaluator(self.context)
        self.keys = seal.KeyGenerator(self.context)
        self.relinearisation = seal.RelinKeys()
        self.keys.create_relin_keys(self.relinearisation)
        self.random = random.Random(1)

    def encrypt_uniform(self) -> tuple[list[int], Any]:
        values = [self.random.randrange(PLAIN_MODULUS) for _ in range(DEGREE)]
        plaintext, ciphertext = seal.Plaintext(), seal.Ciphertext()
        self.encoder.encode(values, plaintext)
        encryptor = seal.Encryptor(self.context, self.keys.secret_key())
        encryptor.encrypt_symmetric(plaintext, ciphertext)
        return values, ciphertext

    def errors(self, ciphertext: Any, expected: list[int]) -> list[int]:
        plaintext = seal.Plaintext()
        decryptor = seal.Decryptor(self.context, self.keys.secret_key())
        decryptor.decrypt(ciphertext, plaintext)
        pairs = zip(self.encoder.decode_uint64(plaintext), expected, strict=True)
        return [x - y for x, y in pairs]

    def depth(self) -> int:
        """The squarings in a row after which every slot still decrypts."""
        values, ciphertext = self.encrypt_uniform()
        squarings = -1
        while not any(self.errors(ciphertext, values)):
            squarings += 1
            self.evaluator.square_inplace(ciphertext)
            self.evaluator.relinearize_inplace(ciphertext, self.relinearisation)
            values = [x * x % PLAIN_MODULUS for x in values]
        return squarings


def cheapest(depth: int) -> tuple[Bfv, int]:
    """The context of fewest primes that reaches `depth`, and the depth that it has."""
    fewest = depth * LEAST_BITS_A_SQUARING // PRIME_BITS + 1
    for primes in range(fewest, MAX_MODULUS_BITS // PRIME_BITS + 1):
        bfv = Bfv(primes)
        if (reached := bfv.depth()) >= depth:
            return bfv, reached
    sys.exit(f"SEAL cannot square {depth} times within {MAX_MODULUS_BITS} bits")


def multiplication(bfv: Bfv) -> tuple[Timed[Any], list[int]]:
    (x, left), (y, right) = bfv.encrypt_uniform(), bfv.encrypt_uniform()
    output = seal.Ciphertext()

    def step() -> Any:
        bfv.evaluator.multiply(left, right, output)
        bfv.evaluator.relinearize_inplace(output, bfv.relinearisation)
        return output

    return Timed(step), [a * b % PLAIN_MODULUS for a, b in zip(x, y, strict=True)]


def rotation(bfv: Bfv) -> tuple[Timed[Any], list[int]]:
    x, ciphertext = bfv.encrypt_uniform()
    keys, output = seal.GaloisKeys(), seal.Ciphertext()
    bfv.keys.create_galois_keys([3], keys)  # X -> X^3 turns both rows by one slot.

    def step() -> Any:
        bfv.evaluator.rotate_rows(ciphertext, 1, keys, output)
        return output

    top, bottom = x[: DEGREE // 2], x[DEGREE // 2 :]
    return Timed(step), top[1:] + top[:1] + bottom[1:] + bottom[:1]


def median_seconds(timed: Timed[Any]) -> float:
    times: list[float] = []
    while sum(times) < BATCH_S:
        times.append(timed.seconds())
    return median(times)


WORKLOADS = {"bfv-mul-15": multiplication, "bfv-rotate-15": rotation}


def main() -> None:
    name, settings = command_line(dict.fromkeys(WORKLOADS, Settings(depth=23)))
    bfv, depth = cheapest(settings.depth)
    timed, expected = WORKLOADS[name](bfv)
    timed.seconds()  # Warm-up: it fills SEAL's memory pool.
    print(f"seal {name}: depth {depth}, primes {bfv.prime_bits}", file=sys.stderr)
    serve(
        {
            "time": lambda: median_seconds(timed),
            "depth": lambda: depth,
            **checks(lambda: bfv.errors(timed.output, expected)),
        }
    )


if __name__ == "__main__":
    main()
