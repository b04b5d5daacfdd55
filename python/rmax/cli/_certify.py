"""`rmax certify`."""

import random
import time
import warnings
from pathlib import Path
from typing import Annotated

import typer

import rmax
from rmax.cli import _flags, _output
from rmax.cli._files import FileFlags
from rmax.cli._games import open_game


@_flags.also(_flags.for_files)
def certify(
    context: typer.Context,
    game: _flags.Game,
    epsilon: Annotated[float, _flags.number("The most that the policy may fall short of the best.")],
    discount: _flags.Discount = None,
    horizon: _flags.Horizon = None,
    confidence: Annotated[float, _flags.number("The probability that the bounds hold.")] = 0.95,
    r_min: Annotated[float | None, _flags.number("The lowest reward. By default the game's.")] = None,
    r_max: Annotated[float | None, _flags.number("The highest reward. By default the game's.")] = None,
    v_min: _flags.VMin = None,
    v_max: Annotated[float | None, _flags.number("The most that can be earned from any step on.")] = None,
    max_steps: Annotated[int, _flags.whole("The most steps to sample.")] = 100_000_000,
    seed: _flags.Seed = None,
    policy: Annotated[Path | None, _flags.text("OUT.csv", "Write the policy that the bounds are about.")] = None,
    json: _flags.Json = False,
) -> None:
    """Sample a game until a policy is proven nearly optimal.

    If --max-steps comes first, the wider bounds are still shown, and the exit status is 1.

    \b
    Examples:
      rmax certify soccer --epsilon 0.1 --discount 0.9 --v-min -1 --v-max 1
      rmax certify FrozenLake-v1 --epsilon 0.05 --discount 0.99 --v-max 1 --policy policy.csv
    """
    _output.check_paths([policy], None, [game])
    source = open_game(game, FileFlags(context), live=True)
    seed = random.getrandbits(32) if seed is None else seed
    began = time.perf_counter()
    with warnings.catch_warnings():
        # It warns its caller if max_steps comes first, which is reported below.
        warnings.filterwarnings("ignore", category=RuntimeWarning, module=__name__)
        certificate = rmax.certify(
            source() if callable(source) else source,
            epsilon=epsilon,
            discount=discount,
            horizon=horizon,
            confidence=confidence,
            r_min=r_min,
            r_max=r_max,
            v_min=v_min,
            v_max=v_max,
            max_steps=max_steps,
            seed=seed,
            progress=True,
        )
    seconds = time.perf_counter() - began

    if policy is not None:
        rmax.write_csv(policy, certificate.policy)
    if json:
        given = {"game": game, "epsilon": epsilon, "horizon": horizon, "discount": discount, "seed": seed}
        found = {name: getattr(certificate, name) for name in ("lower", "upper", "confidence", "steps", "converged")}
        _output.show_json(given | found | {"seconds": seconds})
    else:
        _output.show_table(
            [
                ("game", f"{game} (from the start, {_output.objective(horizon, discount)})"),
                ("the policy guarantees", f"at least {certificate.lower:.6g}"),
                ("any policy guarantees", f"at most {certificate.upper:.6g}"),
                ("confidence", f"{confidence:g}"),
                ("steps", f"{certificate.steps:,} (seed {seed})"),
                ("time", f"{seconds:.3g} s"),
            ]
        )
    if not certificate.converged:
        raise RuntimeError(
            f"--max-steps came first: the bounds are {certificate.gap:.3g} apart, not {epsilon:g}; raise it, or give "
            "a tighter --v-min and --v-max"
        )
