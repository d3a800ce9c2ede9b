"""Library workloads that no peer can run."""

from dataclasses import dataclass

from .builds import our_driver
from .checks import correct_bits, no_wrong_value, stated_details
from .drivers import started
from .races import INTEGER_BITS, OURS, SLOW_ROUNDS, median_times, route_note
from .report import Result


@dataclass(frozen=True)
class Published:
    """A time from a paper, and so from another machine."""

    name: str
    value_s: float


@dataclass(frozen=True)
class Alone:
    """Our time for `values` values on one thread, beside a published one if any."""

    values: int
    published: Published | None = None

    def measure(self, name: str) -> Result:
        with started(OURS, our_driver(name)) as ours:
            (ours_s,) = median_times([ours], SLOW_ROUNDS)
            figures = {
                "wrong": no_wrong_value(ours),
                "bits": correct_bits(ours, INTEGER_BITS),
                "value_s": ours_s / self.values,
                "setup_s": ours.ask("setup"),
                **stated_details(ours),
            }
            rss = ours.finish()
        details = {f"ours_{key}": value for key, value in figures.items()}
        details["ours_peak_rss_bytes"] = rss

        peer, peer_s, against = None, None, ""
        if self.published:
            peer = f"{self.published.name} (stated, not run)"
            peer_s = self.published.value_s * self.values
            against = f" against {1e3 * self.published.value_s:g}"
        note = (
            f"{1e3 * ours_s / self.values:.3f} ms a value{against}; no wrong value; "
            f"set-up {figures['setup_s']:.1f} s; peak {rss / 2**30:.1f} GiB"
            f"{route_note(details)}"
        )
        return Result(name, ours_s, peer, peer_s, details, note)
