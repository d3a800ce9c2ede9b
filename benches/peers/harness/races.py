"""Library workloads: our driver against a peer's, taking turns on one thread."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from statistics import median

from .builds import our_driver
from .checks import correct_bits, no_wrong_value, stated_details, usable_bits
from .drivers import Driver, started
from .programs import Command
from .report import Result

OURS = "chimera-he"
FAST_ROUNDS, SLOW_ROUNDS = 9, 3
THREAD_ROUNDS = 7
ARITHMETIC_BITS = 15.0
LOOKUP_VALUES = 1 << 16
# An error below one half rounds to the right integer.
INTEGER_BITS = 1.0

# One side's results, under their JSON keys less the `ours_` or `peer_` in front.
Figures = dict[str, float]


@dataclass(frozen=True)
class Peer:
    name: str
    install: Callable[[], Command]


def median_times(drivers: list[Driver], rounds: int) -> list[float]:
    times = [[driver.ask("time") for driver in drivers] for _ in range(rounds)]
    return [median(column) for column in zip(*times, strict=True)]


def paired(ours: Figures, peer: Figures) -> Figures:
    sides = {"ours": ours, "peer": peer}
    return {
        f"{side}_{key}": figures[key]
        for key in ours
        for side, figures in sides.items()
        if key in figures
    }


def ckks_bits(driver: Driver) -> Figures:
    return {"bits": correct_bits(driver, ARITHMETIC_BITS)}


def bits_note(details: Figures) -> str:
    return f"{details['ours_bits']:.1f} bits against {details['peer_bits']:.1f}"


def route_note(details: Mapping[str, object]) -> str:
    return f"; our route: {details['ours_route']}" if "ours_route" in details else ""


class FastRace(ABC):
    """An operation of milliseconds, for which only time and the answer count."""

    @abstractmethod
    def opponent(self, name: str, ours: Driver) -> tuple[str, Command]:
        """The other side's name and command, which may depend on what ours offers."""

    @abstractmethod
    def check(self, driver: Driver) -> Figures:
        """Fail unless the latest answer is right, and return how right it is."""

    @abstractmethod
    def describe(self, details: Figures) -> str:
        """The table's note."""

    def measure(self, name: str) -> Result:
        with (
            started(OURS, our_driver(name)) as ours,
            started(*self.opponent(name, ours)) as peer,
        ):
            ours_s, peer_s = median_times([ours, peer], FAST_ROUNDS)
            details = paired(self.check(ours), self.check(peer))
            ours.finish()
            peer.finish()
        return Result(name, ours_s, peer.name, peer_s, details, self.describe(details))


@dataclass(frozen=True)
class Arithmetic(FastRace):
    peer: Peer

    def opponent(self, name: str, ours: Driver) -> tuple[str, Command]:
        return self.peer.name, [*self.peer.install(), name]

    def check(self, driver: Driver) -> Figures:
        return ckks_bits(driver)

    def describe(self, details: Figures) -> str:
        return bits_note(details)


@dataclass(frozen=True)
class ExternalProduct(FastRace):
    """A product with an RGSW factor, against our own workload for the usual one."""

    relinearised: str
    exact: bool = False

    def opponent(self, name: str, ours: Driver) -> tuple[str, Command]:
        return f"our {self.relinearised}", our_driver(self.relinearised)

    def check(self, driver: Driver) -> Figures:
        right = {"wrong": no_wrong_value(driver)} if self.exact else ckks_bits(driver)
        return {**right, "factor_bytes": driver.ask("factor_bytes")}

    def describe(self, details: Figures) -> str:
        ours, peer = (
            details[f"{side}_factor_bytes"] / 1e6 for side in ("ours", "peer")
        )
        right = "no wrong value" if self.exact else bits_note(details)
        return f"{right}; a factor takes {ours:.1f} MB against {peer:.1f}"


@dataclass(frozen=True)
class ExactArithmetic(FastRace):
    """BFV, where the peer is asked for the depth that our side guarantees."""

    peer: Peer

    def opponent(self, name: str, ours: Driver) -> tuple[str, Command]:
        operation, depth = name.removesuffix("-largest"), ours.ask("depth")
        return self.peer.name, [*self.peer.install(), operation, f"{depth:.0f}"]

    def check(self, driver: Driver) -> Figures:
        return {"wrong": no_wrong_value(driver), "depth": driver.ask("depth")}

    def describe(self, details: Figures) -> str:
        return (
            f"depth {details['ours_depth']:.0f} guaranteed "
            f"against {details['peer_depth']:.0f} observed; no wrong value"
        )


@dataclass(frozen=True)
class SlowRace(ABC):
    """An operation of seconds, where set-up, memory and a second thread count too."""

    peer: Peer
    rounds: int = field(default=SLOW_ROUNDS, kw_only=True)
    thread_rounds: int = field(default=THREAD_ROUNDS, kw_only=True)

    @abstractmethod
    def check(self, driver: Driver) -> Figures:
        """Fail unless the latest answer is right, and return how right it is."""

    @abstractmethod
    def describe(self, details: Figures, ours_s: float, peer_s: float) -> str:
        """The part of the table's note that is this workload's own."""

    def measure(self, name: str) -> Result:
        our_command, peer_command = our_driver(name), [*self.peer.install(), name]
        # One is ready before the other starts, so each sets up on an idle machine.
        with (
            started(self.peer.name, peer_command) as peer,
            started(OURS, our_command) as ours,
        ):
            ours_s, peer_s = median_times([ours, peer], self.rounds)
            checked = paired(self.check(ours), self.check(peer))
            stated = stated_details(ours)
            ours_setup_s, peer_setup_s = ours.ask("setup"), peer.ask("setup")
            ours_rss, peer_rss = ours.finish(), peer.finish()
        # The machine's speed drifts, so the speed-up too comes from taking turns.
        with (
            started(OURS, our_command) as one,
            started(OURS, our_command, threads=2) as two,
        ):
            one_thread_s, two_threads_s = median_times([one, two], self.thread_rounds)
            self.check(two)
            one.finish()
            two.finish()

        details = {
            # Every line of JSON has this key, even where the peer shows no precision.
            "peer_bits": None,
            **{f"ours_{key}": value for key, value in stated.items()},
            **checked,
            "ours_setup_s": ours_setup_s,
            "peer_setup_s": peer_setup_s,
            "ours_peak_rss_bytes": ours_rss,
            "peer_peak_rss_bytes": peer_rss,
            "ours_two_threads_s": two_threads_s,
            "two_thread_speed_up": round(one_thread_s / two_threads_s, 2),
        }
        note = (
            f"{self.describe(checked, ours_s, peer_s)}; "
            f"set-up {ours_setup_s:.1f} s against {peer_setup_s:.1f}; "
            f"peak {ours_rss / 2**30:.1f} GiB against {peer_rss / 2**30:.1f}; "
            f"two threads {one_thread_s / two_threads_s:.2f}x one{route_note(details)}"
        )
        return Result(name, ours_s, self.peer.name, peer_s, details, note)


@dataclass(frozen=True)
class Bootstrap(SlowRace):
    min_usable_bits: int
    min_bits: int

    def check(self, driver: Driver) -> Figures:
        return {
            "bits": correct_bits(driver, self.min_bits),
            "usable_bits": usable_bits(driver, self.min_usable_bits),
        }

    def describe(self, details: Figures, ours_s: float, peer_s: float) -> str:
        return (
            f"{bits_note(details)}; "
            f"{details['ours_usable_bits']:.0f} usable bits "
            f"against {details['peer_usable_bits']:.0f}"
        )


class Lookup(SlowRace):
    def check(self, driver: Driver) -> Figures:
        figures: Figures = {"wrong": no_wrong_value(driver)}
        # The peer's decryption rounds to integers, so it shows no precision.
        if driver.name == OURS:
            figures["bits"] = correct_bits(driver, INTEGER_BITS)
        return figures

    def describe(self, details: Figures, ours_s: float, peer_s: float) -> str:
        ours_ms, peer_ms = (1e3 * s / LOOKUP_VALUES for s in (ours_s, peer_s))
        return f"{ours_ms:.3f} ms a value against {peer_ms:.3f}; no wrong value"


@dataclass(frozen=True)
class Crossing(SlowRace):
    """Integers or bits that pass between schemes. Our side may owe more precision."""

    our_bits: float = INTEGER_BITS

    def check(self, driver: Driver) -> Figures:
        needed = self.our_bits if driver.name == OURS else INTEGER_BITS
        return {"wrong": no_wrong_value(driver), "bits": correct_bits(driver, needed)}

    def describe(self, details: Figures, ours_s: float, peer_s: float) -> str:
        return f"{bits_note(details)}; no wrong value"
