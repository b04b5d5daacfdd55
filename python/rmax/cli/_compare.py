"""`rmax compare`."""

import math
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import rmax
from rmax.agents.registry import LEARNERS
from rmax.cli import _flags, _output, _specs
from rmax.cli._files import FileFlags
from rmax.cli._games import open_game

if TYPE_CHECKING:
    from rmax.experiments.batches import Maker

_TRIAL_STEPS = 1000
"""A live environment shows only in play whether its steps take time."""


@_flags.also(_flags.for_agents, _flags.for_files)
def compare(
    context: typer.Context,
    game: _flags.Game,
    agent: Annotated[
        list[str] | None,
        _flags.text(
            "NAME", f"{_flags.AGENT_NAMES}, with any options (rmax:known_after=5). Repeat it. By default all that fit."
        ),
    ] = None,
    steps: Annotated[int, _flags.whole("The steps of each run.")] = 100_000,
    seeds: Annotated[int, _flags.whole("The runs of each agent.")] = 10,
    seed: Annotated[int, _flags.whole("The first seed.")] = 0,
    adversary: _flags.Adversary = None,
    guarantee: Annotated[bool, typer.Option("--guarantee", help="Also follow what each policy guarantees.")] = False,
    threads: _flags.Threads = None,
    plot: Annotated[Path | None, _flags.text("OUT.png", "Draw the curves, with 95% confidence bands.")] = None,
    curve: _flags.Curve = None,
    json: _flags.Json = False,
) -> None:
    """Run several agents over many seeds.

    An option such as --discount goes to each agent that has it.

    \b
    Examples:
      rmax compare river_swim --steps 2e4 --seeds 100 --plot curves.png
      rmax compare soccer --discount 0.9 --steps 1e6 --adversary minimax
      rmax compare chain --agent rmax:known_after=5 --agent rmax:known_after=50
    """
    _output.check_paths([curve], plot, [game])
    if not 1 <= seeds <= 10**7:
        raise ValueError(f"--seeds must be from 1 to 1e7, not {seeds}")
    env = open_game(game, FileFlags(context), live=True)
    flags = _specs.agent_flags(context)
    is_mdp = not isinstance(env, rmax.Game) or env.n_adversary_actions == 1
    general = [learner for learner in LEARNERS if not (learner.plays_both_seats or learner.needs_controller)]
    all_that_fit = [learner.command_name for learner in general if is_mdp or not learner.needs_mdp]
    trial = env if isinstance(env, rmax.Game) else env()
    if not agent and _is_timed(trial, min(steps, _TRIAL_STEPS), seed):
        all_that_fit = [learner.command_name for learner in general if learner.takes_durations]
    if not agent and _is_continuous(trial):
        all_that_fit = ["rmax"]
    specs = {name: _specs.agent(name, flags) for name in agent or all_that_fit}
    _specs.refuse_unused(flags, [option for spec in specs.values() for option in spec.options], " or ".join(specs))
    makers: dict[str, Maker] = {name: partial(spec.kind.for_env, **spec.options) for name, spec in specs.items()}
    # A bad option should not wait for the other agents' runs.
    for make in makers.values():
        rmax.simulate(trial, make(trial, seed=seed), 0, adversary=adversary)

    began = time.perf_counter()
    failure = None
    measure = "guarantee" if guarantee else None
    try:
        all_seeds = range(seed, seed + seeds)
        result = rmax.compare(
            env, makers, steps, seeds=all_seeds, adversary=adversary, measure=measure, threads=threads, progress=True
        )
    except rmax.ComparisonError as error:
        if not error.finished.runs:
            raise
        result = error.finished
        failure = error
    seconds = time.perf_counter() - began

    adversary = _specs.adversary_name(adversary, [spec.kind for spec in specs.values()])
    if curve is not None:
        rmax.write_csv(curve, result)
    if plot is not None:
        against = "" if is_mdp else f" against {adversary}"
        _output.plot_curves(plot, f"{game}{against}: means of {seeds} seeds, with 95% confidence bands", result)
    summary = result.summary()
    rows = [dict(zip(summary, row, strict=True)) for row in zip(*summary.values(), strict=True)]
    if json:
        agents = {row.pop("agent"): row for row in rows}
        for name, totals in result.total_reward.items():
            agents[name]["total_rewards"] = totals.tolist()
        report = {"game": game, "steps": steps, "seeds": seeds, "seed": seed, "adversary": adversary}
        _output.show_json(report | {"optimum": result.optimum, "agents": agents, "seconds": seconds})
    else:
        unit = "a unit of time" if result.is_timed else "a step"
        optimum = "" if result.optimum is None else f"; the optimum is {round(result.optimum, 6) + 0:.6g} {unit}"
        print(f"{seeds:,} seeds of {steps:,} steps in {seconds:.3g} s{optimum}\n")
        titles = {
            "total_reward": "total reward",
            "margin": "+- (95%)",
            "mean_reward": "per step",
            "reward_rate": "per time",
        }
        for row in rows:
            row["margin"] = "-" if math.isnan(row["margin"]) else float(f"{row['margin']:.2g}")
        _output.show_table([[titles.get(name, name) for name in summary], *(list(row.values()) for row in rows)])
    if failure is not None:
        raise failure


def _is_continuous(env: Any) -> bool:
    from rmax.agents.base import agent_names

    return not isinstance(env, rmax.Game) and agent_names(rmax.RMax.for_env(env)).is_continuous


def _is_timed(env: Any, steps: int, seed: int) -> bool:
    if isinstance(env, rmax.Game):
        return env.is_timed
    return "time" in rmax.simulate(env, rmax.RMax.for_env(env, seed=seed), steps, seed=seed).curve
