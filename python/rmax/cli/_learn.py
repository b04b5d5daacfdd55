"""`rmax learn`."""

import dataclasses
import hashlib
import signal
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import rmax
from rmax.cli import _flags, _output, _specs
from rmax.cli._explain import state_named
from rmax.cli._files import FileFlags
from rmax.cli._games import open_game

_STEPS = 100_000

_LEAST_REAL_STEPS = 100
"""A shorter log does not show whether its states recur."""
_PROBED_STEPS = 1000
"""The last steps of a log that are checked for real-valued states."""

_ALSO_FOR_CERTIFICATE = "v_max"
"""This flag has a use even if the agent has no such option."""

_NARROW = 0.1
"""Bounds count as narrow if they are within this share of their own size, or of the range of the rewards."""


@_flags.also(_flags.for_agents, _flags.for_files)
def learn(
    context: typer.Context,
    game: Annotated[str | None, typer.Argument(metavar="GAME", help=_flags.GAME_HELP)] = None,
    steps: Annotated[int | None, _flags.whole("The steps to play. By default 1e5.")] = None,
    v_min: _flags.VMin = None,
    agent: Annotated[
        str | None, _flags.text("NAME", f"{_flags.AGENT_NAMES}, with any options. By default rmax.")
    ] = None,
    adversary: _flags.Adversary = None,
    seed: _flags.Seed = None,
    log: Annotated[Path | None, _flags.text("IN.csv", "First learn from logged steps. GAME may be left out.")] = None,
    ends: Annotated[
        list[str] | None, _flags.text("STATE", "A state that ends the log's episodes; or rowless, episodes or none.")
    ] = None,
    resets: Annotated[bool | None, typer.Option(help="Whether the log's row after each end is a reset.")] = None,
    resume: Annotated[Path | None, _flags.text("FILE", "Go on with a saved agent, for --steps more.")] = None,
    save: Annotated[Path | None, _flags.text("FILE", "Save the agent as it goes, and however the run ends.")] = None,
    policy: Annotated[Path | None, _flags.text("OUT.csv", "Write the learned policy.")] = None,
    baseline: Annotated[
        str | None, _flags.text("IN.csv", "A rule that the policy leaves only on evidence; or uniform.")
    ] = None,
    rule: Annotated[Path | None, _flags.text("IN.csv", "Bound what this rule guarantees, by the samples.")] = None,
    exploit: Annotated[
        float, _flags.number("The safety that the policy may give up against the adversary seen.")
    ] = 0.0,
    plot: Annotated[Path | None, _flags.text("OUT.png", "Draw the learning curves.")] = None,
    curve: _flags.Curve = None,
    evaluate: Annotated[bool, typer.Option(help="Judge the policy, by the game and by the samples.")] = True,
    json: _flags.Json = False,
) -> None:
    """Learn a game by playing it, or from logged steps.

    Nothing needs tuning: optimism fades with each visit, and the discount rises during the run.

    \b
    Examples:
      rmax learn soccer --discount 0.9 --known-after 10 --steps 3e6
      rmax learn FrozenLake-v1 --discount 0.99 --policy policy.csv --plot curve.png
      rmax learn river_swim --steps 1e9 --save agent.rmax
      rmax learn river_swim --resume agent.rmax --save agent.rmax
      rmax learn --resume agent.rmax --policy policy.csv
      rmax learn --log steps.csv --discount 0.95 --policy policy.csv
    """
    from rmax.agents.base import agent_names
    from rmax.files.rules import read_rule
    from rmax.model.continuous import require_listed

    _output.check_paths([policy, curve], plot, [resume])
    _output.check_paths([policy, curve, save], plot, [game, log, baseline, rule], resumed=resume)
    if game is None and log is None and resume is None:
        raise ValueError("name a GAME (see `rmax games`), or give --log or --resume")
    if (ends or resets is not None) and log is None:
        raise ValueError(f"--{'ends' if ends else 'resets'} is for --log")
    if game is None and steps:
        raise ValueError("--steps needs a GAME to play")
    steps = 0 if game is None else _STEPS if steps is None else steps
    if steps == 0 and (plot or curve):
        raise ValueError("--plot and --curve need a GAME and steps to play")
    files = FileFlags(context)
    source = None if game is None else open_game(game, files, live=True)
    known_game = source if isinstance(source, rmax.Game) else None
    env = source() if callable(source) else source
    logged = None if log is None else files.read_log(log, known_game)
    flags = _specs.agent_flags(context)
    if not exploit >= 0:
        raise ValueError(f"--exploit must be at least 0, not {exploit}")
    learner = _resumed(resume, agent, flags) if resume else _new(agent or "rmax", flags, env, logged or {}, seed)
    if baseline is not None or exploit:
        require_listed(agent_names(learner).states, "--exploit" if baseline is None else "--baseline")
    seed = learner.options["seed"] if seed is None else seed
    labels = (known_game.states, known_game.actions) if known_game else (None, None)
    followed = baseline if baseline is None or baseline == "uniform" else read_rule(baseline, *labels)
    given_rule = None if rule is None else read_rule(rule, *labels)

    began = time.perf_counter()
    if logged is not None:
        _learn_once(learner, logged, log)
    start = _start(learner, known_game, context.params["start"])
    report: dict[str, Any] = {"game": game, **(_output.describe(known_game) if known_game else {})}
    against = _specs.adversary_name(adversary, [type(learner)])
    report |= {"agent": type(learner).__name__, "options": learner.options, "adversary": against, "seed": seed}
    report |= {"logged_steps": len(logged["states"]) if logged else 0, "steps": steps}
    if logged:
        report["logged_reward"] = float(logged["rewards"].sum())
        report |= {"logged_time": float(logged["durations"].sum())} if "durations" in logged else {}
    if env is not None:
        run = _train(env, learner, steps, adversary, seed, save)
        report |= {"episodes": run.episodes, "total_reward": run.total_reward, "mean_reward": run.mean_reward}
        report |= {"time": run.time, "reward_rate": run.reward_rate} if "time" in run.curve else {}
    elif save is not None:
        learner.save(save)
    stats = dataclasses.asdict(learner.stats)
    report |= {"total_steps": stats.pop("steps"), **stats, "seconds": time.perf_counter() - began}

    if curve is not None:
        rmax.write_csv(curve, run)
    if policy is not None or (known_game and evaluate):
        learned = learner.policy(baseline=followed, exploit=exploit)
        learned = learned.for_game(known_game) if known_game else learned
    if policy is not None:
        rmax.write_csv(policy, learned)
    if plot is not None:
        title = f"{game} against {against}" if known_game and known_game.n_adversary_actions > 1 else f"{game}"
        _output.plot_curves(plot, title, rmax.Comparison({report["agent"]: {seed: run}}, known_game))
    if known_game and evaluate:
        report |= _evaluated(known_game, learned)
    if evaluate:
        report["certificate"] = _certified(learner, known_game, start, v_min, context.params["v_max"])
    if given_rule is not None:
        report["rule"] = _certified(learner, known_game, start, v_min, context.params["v_max"], given_rule)
    if json:
        _output.show_json(report)
    else:
        _output.show_table(_lines(report, known_game))


def _new(name: str, flags: dict[str, Any], env: Any, log: dict[str, Any], seed: int | None) -> "rmax.Agent":
    kind, options = _specs.agent(name, flags)
    _specs.refuse_unused(flags, [*options, _ALSO_FOR_CERTIFICATE], name)
    if env is not None:
        return kind.for_env(env, seed=seed, **options)
    sides = _logged_actions(log, "actions", "legal"), _logged_actions(log, "adversary_actions", "adversary_legal")
    states = rmax.Continuous() if kind is rmax.RMax and len(sides[1]) == 1 and _is_real_valued(log) else None
    return kind(states, *sides, seed=seed, **options)


def _is_real_valued(log: dict[str, Any]) -> bool:
    """Whether `Continuous` can take these steps, and labels would learn nothing: fractions that seldom come twice."""
    from rmax.model.continuous import rows

    if not log.keys().isdisjoint(["legal", "durations"]) or len(log["states"]) < _LEAST_REAL_STEPS:
        return False
    try:
        numbers = rows("states", log["states"][-_PROBED_STEPS:]).numbers
    except (TypeError, ValueError):
        return False
    has_fractions = (numbers.round() != numbers).any()
    return bool(has_fractions) and len(set(log["states"].tolist())) > 0.8 * len(log["states"])


def _learn_once(agent: "rmax.Agent", logged: dict[str, Any], path: Path | None) -> None:
    """Refuses a log that the agent has learned before, wholly or in part. Nothing is saved then."""
    from rmax.agents import runs

    digest = hashlib.blake2b(digest_size=8)
    for name in ("states", "actions", "rewards", "next_states"):
        column = logged[name]
        digest.update(
            repr(column.tolist()).encode(errors="surrogatepass") if column.dtype == object else column.tobytes()
        )
    mark, was_sound = int.from_bytes(digest.digest()), runs.broken_premise(agent) is None
    if not (is_repeated := runs.has_played_run(agent, mark)):
        runs.announce_run(agent, mark)
        agent.observe_many(**logged)
    if is_repeated or (was_sound and runs.broken_premise(agent)):
        raise ValueError(
            f"the agent has already learned steps of {path}, which would count twice; give --log only the new steps, "
            "or leave out --resume"
        )


def _logged_actions(log: dict[str, Any], played: str, legal: str) -> list[Any]:
    allowed = sorted(set().union(*set(log.get(legal, ()))), key=repr)
    return list(dict.fromkeys([*log.get(played, [0]), *allowed]))


def _resumed(path: Path, name: str | None, flags: dict[str, Any]) -> "rmax.Agent":
    """The saved agent. Options may be given again, so that a command can be repeated, but cannot change."""
    agent = rmax.load(path)
    if not isinstance(agent, rmax.Agent):
        raise ValueError(f"{path} holds a policy, which cannot go on learning; resume a saved agent")
    if agent.options.get(_ALSO_FOR_CERTIFICATE) is None:
        flags = {name: value for name, value in flags.items() if name != _ALSO_FOR_CERTIFICATE}
    if name is not None:
        kind, options = _specs.agent(name, flags)
        if kind is not type(agent):
            raise ValueError(f"{path} holds {type(agent).__name__}, not {name}")
        flags = flags | options
    for option, value in flags.items():
        if (saved := agent.options.get(option)) != value:
            had = f"without {option}" if saved is None else f"with {option}={saved}"
            raise ValueError(f"{path} was made {had}, and that cannot change to {value}")
    return agent


def _train(
    env: Any, agent: "rmax.Agent", steps: int, adversary: str | None, seed: int, save: Path | None
) -> "rmax.Run":
    simulate = rmax.simulate  # Imported now, so that any Ctrl-C below falls inside the run.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return simulate(env, agent, steps, adversary=adversary, seed=seed, progress=True, save=save)
    except KeyboardInterrupt:
        if save is not None:
            print(f"rmax: saved after {agent.stats.steps:,} steps; go on with --resume {save}", file=sys.stderr)
        raise
    finally:
        signal.signal(signal.SIGTERM, handler)


def _evaluated(game: "rmax.Game", policy: "rmax.Policy") -> dict[str, Any]:
    """What the policy earns from the start against its worst adversary, and the most that any policy does."""
    from rmax.model.game import value_at_start

    solution = rmax.solve(game, horizon=policy.horizon, discount=policy.discount)
    guarantee = value_at_start(game, rmax.evaluate(game, policy))
    objective = {"horizon": policy.horizon, "discount": policy.discount}
    return objective | {"guarantee": guarantee, "value": solution.value, "gap": solution.gap}


def _start(agent: "rmax.Agent", game: "rmax.Game | None", name: str | None) -> Any:
    """What a certificate starts from, if that is known."""
    if game is not None or name is None:
        if not game or tuple(agent.states) != tuple(game.states):
            return None
        return {game.states[at]: game.start[at] for at in game.start.nonzero()[0].tolist()}
    return {state_named(agent, name): 1}


def _certified(
    agent: "rmax.Agent",
    game: "rmax.Game | None",
    start: Any,
    v_min: float | None,
    v_max: float | None,
    rule: "rmax.Policy | None" = None,
) -> dict[str, Any]:
    """What the samples alone prove of the value at the start, or why they prove nothing."""
    try:
        certificate = agent.certificate(policy=rule, v_min=v_min, v_max=v_max, start=start)
    except (ValueError, MemoryError) as error:
        is_unbounded = game is None and None in (v_min, v_max) and not _is_uncertifiable(agent)
        reason = "without --v-min and --v-max, a rare extreme reward is always possible" if is_unbounded else str(error)
        return {"vouches": False, "reason": reason}
    scale = max(abs(certificate.lower), abs(certificate.upper), game.r_max - game.r_min if game else 0)
    found = {name: getattr(certificate, name) for name in ("lower", "upper", "confidence")}
    return found | {"vouches": certificate.gap <= _NARROW * scale}


def _is_uncertifiable(agent: "rmax.Agent") -> bool:
    """Whether its states are real-valued, or its steps take time."""
    from rmax.agents.base import agent_names

    if agent_names(agent).is_continuous:
        return True
    return isinstance(agent, rmax.RMax) and agent.factors is None and agent.empirical_game().is_timed


def _bounds(certificate: dict[str, Any]) -> str:
    return "between {lower:.3g} and {upper:.3g}, with confidence {confidence:g}".format_map(certificate)


def _about_samples(certificate: dict[str, Any]) -> str:
    if "reason" in certificate:
        return f"cannot vouch for the policy: {certificate['reason']}"
    bounds = _bounds(certificate)
    if certificate["vouches"]:
        return f"put the value {bounds}"
    return f"cannot vouch for the policy: they only put the value {bounds}; see rmax certify"


def _lines(report: dict[str, Any], game: "rmax.Game | None") -> list[tuple[str, str]]:
    is_mdp = game is None or game.n_adversary_actions == 1
    options = ", ".join(f"{name}={value}" for name, value in report["options"].items() if value is not None)
    lines = [("agent", f"{report['agent']}({options})")]
    if report["game"]:
        lines.insert(0, ("game", f"{report['game']}: {_output.sizes(game)}" if game else report["game"]))
    if report["logged_steps"]:
        unit = "a unit of time" if report.get("logged_time") else "a step"
        rate = report["logged_reward"] / (report.get("logged_time") or report["logged_steps"])
        lines.append(("logged steps", f"{report['logged_steps']:,}, which earned {rate:.6g} {unit}"))
    if report["steps"]:
        against = "" if is_mdp else f" against {report['adversary']}"
        in_all = f" ({report['total_steps']:,} in all)" if report["total_steps"] > report["steps"] else ""
        episodes = f", {report['episodes']:,} episodes" if report["episodes"] else ""
        lines.append(("steps", f"{report['steps']:,}{against}{in_all}{episodes}"))
        lines.append(("reward per step", f"{report['mean_reward']:.6g}"))
        if "time" in report:
            lines.append(("per unit of time", f"{report['reward_rate']:.6g}, in a time of {report['time']:.6g}"))
    elif report["total_steps"] > report["logged_steps"]:
        lines.append(("steps", f"{report['total_steps']:,} in all"))
    of_all = f" of {game.n_entries:,} ({report['known'] / game.n_entries:.1%})" if game else ""
    lines.append(("entries known", f"{report['known']:,}{of_all}"))
    if "value" in report:
        guarantee, value = (_output.rounded(report[name], report["gap"]) for name in ("guarantee", "value"))
        objective = _output.objective(report["horizon"], report["discount"])
        lines.append(("learned policy", f"{'earns' if is_mdp else 'guarantees'} {float(guarantee):.6g}"))
        lines.append(("game's value", f"{float(value):.6g} (both from the start, {objective})"))
    if "certificate" in report:
        lines.append(("samples", _about_samples(report["certificate"])))
    if "rule" in report:
        found = report["rule"]
        lines.append(
            ("the rule", f"has no bounds: {found['reason']}" if "reason" in found else f"is worth {_bounds(found)}")
        )
    by_lp = f"{report['lp_solves']:,} ({report['lp_solves'] / max(report['stage_games'], 1):.2%})"
    lines.append(("stage games", f"{report['stage_games']:,}, of which {by_lp} needed an LP"))
    return [*lines, ("time", f"{report['seconds']:.3g} s")]
