"""How figures and tables name and scale each metric, from the labels in results.h5."""

import re
from dataclasses import dataclass

from fedtrial.results.study import Results

SIGNIFICANCE = 0.05  # for captions: the level at which the program calls a difference significant


@dataclass(frozen=True)
class Metric:
    label: str
    percent: bool = False  # stored as a fraction, and shown in percent
    decimals: int = 0  # in tables, unless in percent, which has two; 0 gives four digits in all

    @property
    def scale(self) -> int:
        return 100 if self.percent else 1

    @property
    def axis(self) -> str:
        return f"{self.label} (%)" if self.percent else self.label

    @property
    def of_client(self) -> str:
        """One client's accuracy is not pooled."""
        return self.label.replace("Pooled a", "A")

    @property
    def client_axis(self) -> str:
        return self.axis.replace(self.label, self.of_client)


def describe(results: Results, column: str) -> Metric:
    """An unknown column is shown under its own name, unscaled. `.NAME` labels any `GROUP.NAME`."""
    group, _, last = column.rpartition(".")
    of_group = re.sub(r"^ by (request|backdoor)_(\d+)$", r" of \1 \2", f" by {group}")
    for name, ending in ((column, ""), (f".{last}", of_group)):
        if name in results._labels:
            label, percent, decimals = results._labels[name]
            return Metric(label + ending, bool(percent), decimals)
    return Metric(column)
