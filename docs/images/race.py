"""Draws race.png from the table under "Learning" in performance.md."""

import re
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt

page = (Path(__file__).parent.parent / "performance.md").read_text(encoding="utf-8")
rows = re.findall(r"^\| `?([^|`]+)`? \| 0\.9\d* \|.*\| ([\d.]+)x \|", page, re.MULTILINE)
speeds, families = zip(*sorted((float(speed), family) for family, speed in rows), strict=True)

figure, ax = plt.subplots(figsize=(8, 3.6), layout="constrained")
ax.bar_label(ax.barh(families, speeds), fmt="%.3gx", padding=3)
mean = geometric_mean(speeds)
ax.axvline(mean, color="gray", linestyle="--", zorder=0, label=f"geometric mean, {mean:.0f}x")
ax.set_xlabel("times as fast as our own Numba R-MAX, with known_after=5")
ax.spines[["top", "right"]].set_visible(False)
ax.legend(frameon=False, loc="lower right")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
