"""A driver's end of the protocol in ../README.md."""

import argparse
import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, fields, replace
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Settings = TypeVar("Settings", bound="DataclassInstance")
Output = TypeVar("Output")
Answers = Mapping[str, Callable[[], float]]


def command_line(tuned: Mapping[str, Settings]) -> tuple[str, Settings]:
    """The workload and its settings. Numbers after its name replace the tuned ones."""
    parser = argparse.ArgumentParser()
    parser.add_argument("workload", choices=tuned)
    parser.add_argument("settings", nargs="*", type=int)
    args = parser.parse_args()
    settings = tuned[args.workload]
    names = [field.name for field in fields(settings)]
    numbers = args.settings or astuple(settings)
    if len(numbers) != len(names):
        parser.error(f"the settings are, in order: {', '.join(names)}")
    return args.workload, replace(settings, **dict(zip(names, numbers, strict=True)))


class Timed(Generic[Output]):
    """The timed step. It keeps its latest output, so that a check needs no new run."""

    def __init__(self, step: Callable[[], Output]) -> None:
        self.step = step
        self.outputs: list[Output] = []

    def seconds(self) -> float:
        start = time.perf_counter()
        self.outputs = [self.step()]
        return time.perf_counter() - start

    @property
    def output(self) -> Output:
        if not self.outputs:
            self.seconds()
        return self.outputs[0]


def checks(errors: Callable[[], Sequence[float]]) -> Answers:
    """`check` and `wrong`, from each value less what it should be."""
    return {
        "check": lambda: -math.log2(max(2**-53, *map(abs, errors()))),
        "wrong": lambda: sum(not abs(error) < 0.5 for error in errors()),
    }


def serve(answers: Answers) -> None:
    print("ready", flush=True)
    for request in map(str.strip, sys.stdin):
        if request not in answers:
            sys.exit(f"unknown request {request!r}: expected {', '.join(answers)}")
        print(answers[request](), flush=True)
