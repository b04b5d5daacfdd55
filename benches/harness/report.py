"""The closing tables, in Markdown. A missed target is shown there, and fails no test."""

import os
import platform
from collections import defaultdict
from contextlib import suppress
from importlib import metadata
from statistics import geometric_mean

from pytest_benchmark.plugin import get_cpu_info

_PACKAGES = (
    "rmax",
    "highspy",
    "numpy",
    "scipy",
    "numba",
    "quantecon",
    "stormpy",
    "mdpsolver",
    "msdm",
    "gymnasium",
    "open_spiel",
)


def number(value):
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(seconds):
    scale, unit = next(pair for pair in [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")] if abs(seconds) >= pair[0])
    return f"{number(seconds / (scale or 1e-9))} {unit}"


def size(count):
    if count is None:
        return "-"
    return "<0.1 MB" if count < 1e5 else f"{number(round(count / 1e6, 1))} MB"


def _comparison(speed):
    return f"{number(speed)}x faster" if speed >= 1 else f"{number(1 / speed)}x slower"


def _verdict(is_met):
    return "yes" if is_met else "**no**"


class Report:
    def __init__(self):
        self._ratios, self._figures, self._calls = [], [], []
        self._groups = defaultdict(list)

    def ratio(self, work, ours, *rivals, faster=None, within=None, note="", group=None, build=None):
        """`ours` against the fastest rival. It should be `faster` times as fast, or take `within` times its time.

        `build` is the time of making the `Game`, which `ours` leaves out.
        """
        rival, *others = sorted(rivals, key=lambda timing: timing.seconds)
        speed = rival.seconds / ours.seconds
        if group is not None:
            self._groups[group].append(speed if within is None else 1 / speed)
        if build is not None:
            note = "; ".join(filter(None, [self._with_build(ours, build, rival.seconds, group), note]))
        ratio = _comparison(speed)
        target = met = ""
        if faster is not None:
            target, met = f"≥ {faster:,}x", _verdict(speed >= faster)
        if within is not None:
            ratio, target, met = f"{number(1 / speed)}x its time", f"≤ {within}x", _verdict(1 / speed <= within)
        notes = "; ".join(filter(None, [note, *(f"{other.name}: {duration(other.seconds)}" for other in others)]))
        times = duration(ours.seconds), duration(rival.seconds)
        memory = f"{size(ours.memory)} / {size(rival.memory)}"
        self._ratios.append((work, rival.name, *times, ratio, target, met, memory, notes))

    def _with_build(self, ours, build, rival_seconds, group):
        """The rival's own set-up stays left out, so this is the worst that one use of a `Game` can come to."""
        speed = rival_seconds / (ours.seconds + build.seconds)
        if group is not None:
            self._groups[f"{group}, with rmax's build and none of the rival's"].append(speed)
        text = f"with the build of {duration(build.seconds)}, {_comparison(speed)}"
        return f"**{text}**" if speed < 1 <= rival_seconds / ours.seconds else text

    def cut_off(self, work, ours, limit, *, faster, note, group, build):
        """`ours` against rivals of which none gave a right answer within `limit` seconds, taken as their time."""
        self._groups[group].append(limit / ours.seconds)
        note = "; ".join(filter(None, [f"{self._with_build(ours, build, limit, group)} at worst", note]))
        met = _verdict(limit >= faster * ours.seconds)
        times = duration(ours.seconds), f"over {duration(limit)}"
        self._ratios.append((work, "all", *times, "-", f"≥ {faster:,}x", met, f"{size(ours.memory)} / -", note))

    def figure(self, what, value, show=number, *, under=None, note=""):
        """A measurement that is not a race. `show` writes it, and its limit, as text."""
        self._figures.append((what, show(value), *_limit(value, under, show), note))

    def call(self, timing, *, under=None):
        """The time of one call, which may have a limit in seconds."""
        limit = _limit(timing.seconds, under, duration)
        self._calls.append((timing.name, duration(timing.seconds), size(timing.memory), *limit))

    def markdown(self, left_out):
        ratios = "work", "rival", "rmax", "the rival", "ratio", "target", "met", "peak memory, rmax / rival", "notes"
        means = [
            (group, *(f"{number(summary(speeds))}x" for summary in (geometric_mean, min, max)))
            for group, speeds in self._groups.items()
        ]
        tables = [
            (ratios, self._ratios),
            (("rows", "geometric mean of the ratios", "lowest", "highest"), means),
            (("growth", "measured", "target", "met", "notes"), self._figures),
            (("call", "time", "peak memory", "target", "met"), self._calls),
            (("left out", "why"), left_out),
        ]
        return "\n\n".join([*(table(header, rows) for header, rows in tables if rows), _conditions()])


def _limit(value, under, show):
    return ("", "") if under is None else (f"< {show(under)}", _verdict(value < under))


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _conditions():
    versions = [f"Python {platform.python_version()}"]
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    with suppress(ImportError):
        from threadpoolctl import threadpool_info

        versions += {f"OpenBLAS's {lib['architecture']} kernel" for lib in threadpool_info() if "architecture" in lib}
    return (
        "A time is the median of warm rounds, or a single round where the call is slow. "
        "Peak memory is what the first round added to the process. "
        "A note in bold marks a lead that building the `Game` reverses.\n"
        f"{get_cpu_info().get('brand_raw')}, {os.cpu_count()} cores, {platform.system()}; {', '.join(versions)}."
    )
