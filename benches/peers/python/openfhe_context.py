"""The CKKS context that OpenFHE's drivers share."""

from typing import Any

import openfhe as fhe  # type: ignore[import-not-found]


def ckks_context(
    *,
    degree: int,
    slots: int,
    depth: int,
    first_bits: int,
    prime_bits: int,
    digits: int,
    secret: Any = fhe.UNIFORM_TERNARY,
    scaling: Any = fhe.FIXEDMANUAL,
) -> Any:
    parameters = fhe.CCParamsCKKSRNS()
    # With the degree fixed, OpenFHE refuses a modulus above the 128-bit bound.
    parameters.SetSecurityLevel(fhe.HEStd_128_classic)
    parameters.SetRingDim(degree)
    parameters.SetBatchSize(slots)
    parameters.SetSecretKeyDist(secret)
    parameters.SetMultiplicativeDepth(depth)
    parameters.SetScalingTechnique(scaling)
    parameters.SetFirstModSize(first_bits)
    parameters.SetScalingModSize(prime_bits)
    parameters.SetNumLargeDigits(digits)
    context = fhe.GenCryptoContext(parameters)
    for feature in (fhe.PKE, fhe.KEYSWITCH, fhe.LEVELEDSHE, fhe.ADVANCEDSHE):
        context.Enable(feature)
    return context
