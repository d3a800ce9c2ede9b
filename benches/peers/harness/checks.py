"""What a side must show by decryption before its time counts."""

from .drivers import Driver
from .errors import HarnessError


def at_least(driver: Driver, request: str, needed: float, what: str) -> float:
    if (value := driver.ask(request)) < needed:
        raise HarnessError(f"{driver.name} has {value:g} {what}, and needs {needed:g}")
    return value


def correct_bits(driver: Driver, needed: float) -> float:
    return round(at_least(driver, "check", needed, "correct bits in its worst slot"), 2)


def usable_bits(driver: Driver, needed: float) -> float:
    return at_least(driver, "usable", needed, "usable modulus bits")


def no_wrong_value(driver: Driver) -> int:
    if wrong := driver.ask("wrong"):
        raise HarnessError(f"{driver.name} got {wrong:g} of its values wrong")
    return 0


def stated_details(ours: Driver) -> dict[str, float | str]:
    """What our workload says of itself: named figures, and perhaps its route."""
    return {
        name: ours.ask_text(name) if name == "route" else ours.ask(name)
        for name in ours.ask_text("details").split()
    }
