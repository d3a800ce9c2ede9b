"""A workload's result, as a row of the table and as a line of JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    workload: str
    ours_s: float
    peer: str | None
    peer_s: float | None
    details: Mapping[str, object]
    note: str

    def to_json(self) -> str:
        keys = ("workload", "ours_s", "peer", "peer_s")
        return json.dumps({**{key: getattr(self, key) for key in keys}, **self.details})


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.2f} ms"


def print_table(results: Sequence[Result]) -> None:
    rows = [("workload", "ours", "peer", "speed-up", "against")]
    for result in results:
        peer = speed_up = "-"
        if result.peer_s is not None:
            peer = duration(result.peer_s)
            speed_up = f"{result.peer_s / result.ours_s:.2f}x"
        against = f"{result.peer or 'no peer'}: {result.note}"
        rows.append((result.workload, duration(result.ours_s), peer, speed_up, against))
    width = max(len(row[0]) for row in rows)
    for name, ours, peer, speed_up, against in rows:
        print(f"{name:<{width}}  {ours:>10}  {peer:>10}  {speed_up:>8}  {against}")
