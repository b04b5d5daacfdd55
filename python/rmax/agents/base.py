"""`Agent`: what all learners share. Below the class is how a learner is defined."""

import copyreg
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rmax import _core
from rmax._support import checks
from rmax._support.atomic import Location
from rmax._support.checks import Flags, Floats
from rmax._support.pickling import State, public, upgraded, versioned
from rmax.adapters.live import connect
from rmax.agents import continuous, logs, merging
from rmax.agents.certificate import Certificate, certificate_request
from rmax.agents.explanation import Appraisal, Explanation
from rmax.agents.factored import Observed, for_game, for_space, with_learned_parents
from rmax.agents.options import Check, option_checks
from rmax.agents.rules import as_baseline, as_own_baseline, as_rule, asking, native_baseline, native_rule
from rmax.agents.saving import write_checkpoint
from rmax.agents.stats import Stats, stats_of
from rmax.files.checkpoint.policy_file import lost_baseline
from rmax.model import recurrence
from rmax.model.continuous import Continuous, Vectors, require_listed
from rmax.model.continuous_policy import ContinuousPolicy
from rmax.model.contradictions import explain, explain_change
from rmax.model.dynamics import Dynamics, NoiseLabels, agent_parts
from rmax.model.factored_game import factored_names, structure_of
from rmax.model.factors import Factors
from rmax.model.game import Game, Start, any_native_game, game_from_native, names_of
from rmax.model.labels import Labels
from rmax.model.matching import translation
from rmax.model.names import Names
from rmax.model.policy import UNIFORM, Baseline, Policy, dense_strategy, policy_from_native, with_baseline
from rmax.model.policy_arguments import Rule


@public("rmax")
class Agent(_core.Agent):
    """What all learners share. Call `act` and `observe` in turn, or hand the agent to `simulate`.

    Each of `n_states`, `n_actions` and `n_adversary_actions` is a count, a list of labels, or `None` for any
    hashable labels as they appear. With actions of `None`, `act` needs each new state's legal ones.
    `RMax` and `E3` also take `Factors` as `n_states`. `RMax` takes `Continuous` there, or `Dynamics` in place of all
    three.
    """

    _algorithm: ClassVar[str]
    _option_checks: ClassVar[dict[str, Check]]
    _takes_factors: ClassVar[bool] = False
    _takes_continuous: ClassVar[bool] = False
    _options_from_env: ClassVar[tuple[str, ...]] = ("r_max",)
    _names: Names
    _noise_labels: NoiseLabels | None = None
    _baseline: Baseline = None
    _appraisal: Appraisal | None = None

    player: Hashable = None
    """Its seat, if it was made for a PettingZoo environment."""

    def _begin(self, arguments: Mapping[str, Any]) -> None:
        """The whole body of a learner's `__init__`, which passes its `locals()`."""
        options = {name: check(name, arguments[name]) for name, check in self._option_checks.items()}
        algorithm, states = self._algorithm, arguments["n_states"]
        actions = arguments["n_actions"], arguments["n_adversary_actions"]
        if isinstance(states, Dynamics):
            if algorithm != "RMax":
                raise TypeError(f"{type(self).__name__} does not take Dynamics; RMax does")
            if actions[0] is not checks.LEFT_OUT or actions[1] != 1:
                raise TypeError("Dynamics have their own actions; give RMax only options beside them")
            native, names, self._noise_labels = agent_parts(states)
            algorithm, options = "Dynamics", {"dynamics": native, "options": options}
        elif actions[0] is checks.LEFT_OUT:
            raise TypeError(f"{type(self).__name__} needs n_actions: a count, a list of labels, or None")
        elif isinstance(states, Factors | Observed):
            if not self._takes_factors:
                raise TypeError(f"{type(self).__name__} does not take Factors; RMax and E3 do")
            factors, key = states if isinstance(states, Observed) else (states, None)
            names = factored_names(factors, *actions, key)
            algorithm, options = "Factored", {"factors": structure_of(names).native, "algorithm": {algorithm: options}}
        elif isinstance(states, Continuous | Vectors):
            if not self._takes_continuous:
                raise TypeError(f"{type(self).__name__} does not take Continuous states; RMax does")
            vectors = states if isinstance(states, Vectors) else Vectors()
            names = Names.of(vectors, *actions)
            algorithm, options = "Continuous", {"dimensions": vectors.dimensions, "options": options}
        else:
            names = Names.of(states, *actions)
        if arguments.get("baseline") is not None:
            require_listed(names.states, "a baseline")
        if (baseline := as_own_baseline(arguments.get("baseline"), names)) is not None:
            if algorithm == "Factored":
                raise TypeError(
                    "a baseline is left on the evidence of each state, which Factors do not keep; give one of them"
                )
            algorithm, options = "Baseline", options if algorithm == "Dynamics" else {"options": options}
        if (on_change := arguments.get("on_change", "report")) not in ("report", "restart"):
            raise ValueError(f"on_change must be 'report' or 'restart', not {on_change!r}")
        action_counts = [None if labels.grows else len(labels) for labels in (names.actions, names.adversary_actions)]
        self._start(algorithm, options, action_counts, checks.seed(arguments["seed"]), names)
        self._names = names
        self._follow(baseline)
        if on_change == "restart":
            require_listed(names.states, "the test for change")
            self._restart_on_change()

    def _follow(self, baseline: Baseline) -> None:
        if baseline is not None:
            self._baseline = baseline
            self._set_baseline(asking(self))

    @classmethod
    def for_env(
        cls,
        env: Any,
        *,
        state: Callable[[Any], Hashable] | None = None,
        player: Hashable = None,
        factors: Factors | None = None,
        actions: Iterable[ArrayLike] | None = None,
        **options: Any,
    ) -> Self:
        """An agent for a `Game`, or for a Gymnasium or PettingZoo environment, whose raw observations it then takes.

        `env` gives the states, the actions and, where they are known, the rewards' range and the legal actions.

        Args:
            state: A function from an observation to a hashable state. It is needed if the observations are not finite,
                but `RMax` takes a real-valued `Box` as `Continuous`.
            player: The agent's seat in a PettingZoo environment; by default the first.
            factors: Which parts of a state depend on which; by default a `FactoredGame`'s own. Without `variables`,
                they are those of the game or of the observations.
            actions: Those to try, if Gymnasium's are real-valued. By default, the ends and the middle of each number.
        """
        if not isinstance(factors, Factors | None):
            raise TypeError(f"factors must be an rmax.Factors, not {type(factors).__name__}")
        rewards: dict[str, float | None]
        states: Labels | Factors | Observed
        if isinstance(env, Game):
            if state is not None or player is not None:
                raise ValueError("state and player are for live environments; a Game's other seat is game.swapped()")
            if actions is not None:
                raise ValueError("actions is for a Gymnasium environment with real-valued actions; a Game has its own")
            names = names_of(env)
            states = for_game(factors, env, cls._takes_factors)
            rewards = {"r_min": env.r_min, "r_max": env.r_max}
        else:
            live = connect(env, player, actions)
            names = live.names(state, cls._takes_continuous) if factors is None else Names.of(1, *live.actions)
            states = names.states if factors is None else for_space(factors, live.observation_space, state)
            rewards = {"r_min": live.r_min(), "r_max": live.r_max()}
            player = live.player
        options = {name: rewards[name] for name in cls._options_from_env if name in cls._option_checks} | options
        agent = cls(states, names.actions, names.adversary_actions, **options)
        agent.player = player
        agent._declare_rewards(rewards["r_min"], rewards["r_max"])
        if isinstance(env, Game):
            state_numbers = translation(agent._names.states, names.states, "the agent", lambda: env.start > 0)
            agent._declare_game(any_native_game(env), state_numbers)
        return agent

    @property
    def states(self) -> Sequence[Hashable]:
        """The labels of the states so far, in the order of every array."""
        return self._names.states.sequence

    @property
    def actions(self) -> Sequence[Hashable]:
        """The labels of its actions so far."""
        return self._names.actions.sequence

    @property
    def adversary_actions(self) -> Sequence[Hashable]:
        """The labels of the adversary's actions so far."""
        return self._names.adversary_actions.sequence

    @property
    def options(self) -> dict[str, Any]:
        """The options as they were given, with the seed in use. `None` marks one that was left out."""
        options, seed = self._options()
        return options | ({"on_change": "restart"} if self._changes()[0] else {}) | {"seed": seed}

    @property
    def discount(self) -> float | None:
        """The discount in force now, per unit of time. If neither one nor a horizon was given, it rises towards 1."""
        return self._in_force()["discount"]

    @property
    def horizon(self) -> int | None:
        """The steps that a plan looks ahead, if that was given."""
        return self._in_force()["horizon"]

    @property
    def known_after(self) -> int:
        """The visits that make an entry known now: 1 where entries are known by degree."""
        return self._in_force()["known_after"]

    @property
    def factors(self) -> Factors | None:
        """Those that it was made with, if any, and for parents that were left out those that all samples show."""
        parents = self._parents()
        return None if parents is None else with_learned_parents(self._names, parents)

    @property
    def noise(self) -> dict[Hashable, Floats] | None:
        """If it was made with `Dynamics`: by context, the probability of each noise value, as all samples show it."""
        if (estimate := noise_estimate(self)) is None:
            return None
        labels, probabilities, _ = estimate
        return dict(zip(labels.contexts, probabilities, strict=True))

    @property
    def contradictions(self) -> list[str]:
        """In words, where the samples contradict what it assumes: that the world stands still, that states recur, and
        any `Factors`.
        """
        restarts, _, changes = self._changes()
        states, found = self._names.states, [explain_change(change, self._names, restarts) for change in changes]
        if states.grows and len(states) >= recurrence.LEAST_STATES and self._noise_labels is None:
            played = states.take(np.unique(self._visits()[0][::3]))
            return found + recurrence.lack_of_recurrence(played.tolist(), self.stats.steps)
        return found + [explain(contradiction, *self._names) for contradiction in self._contradictions()]

    @property
    def stats(self) -> Stats:
        """Its counters."""
        counters = self._stats()

        def exploring() -> float:
            is_current = self._stats()["steps"] == counters["steps"]
            return self._appraised().share_left(self._names, self._recent_steps()) if is_current else np.nan

        return stats_of(counters, exploring)

    @property
    def known(self) -> Flags:
        """Booleans (S, A, B): the entries that are known."""
        require_listed(self._names.states, "known")
        known = np.zeros(self._names.sizes, bool)
        known[*self._known().reshape(-1, 3).T] = True
        return known

    @property
    def visits(self) -> NDArray[np.int64]:
        """Counts (S, A, B): how often each entry has been tried."""
        require_listed(self._names.states, "visits")
        entries, counts = self._visits()
        visits = np.zeros(self._names.sizes, np.int64)
        visits[*entries.reshape(-1, 3).T] = counts
        return visits

    def empirical_game(self) -> Game:
        """All samples as a `Game`, with no optimism: each outcome, and each start, is as likely as it was frequent.

        In a state that was played, an action that was never tried is illegal. Any other untried entry stays where it
        is, but a state that was reached and never played leads back to where it was reached from. Those entries pay the
        lowest reward seen, or 0 if that is lower and an episode has ended. A state never reached has no entries.
        """
        names = self._names
        require_listed(names.states, "empirical_game()")
        native = self._empirical_game(len(names.states))
        return game_from_native(native, Names.of(names.states, names.actions, names.adversary_actions))

    def strategy(self, state: Any, legal: Any = None, adversary_legal: Any = None) -> Floats:
        """The probability of each action that `act` would draw from now. It changes nothing, and adds no label.

        Any `legal` actions that are not yet among `actions` come after those, in this one result.
        """
        support, grown_count = self._strategy(state, legal, adversary_legal)
        return dense_strategy(support, grown_count or len(self._names.actions))

    def explain(self, state: Any) -> Explanation:
        """What it has seen of each action in `state`, what each is worth, and whether it is played to earn or to learn.

        It changes nothing. The first call after a step takes twice as long as `policy()`, and later ones are quick.
        """
        return self._appraised().explain(self, self._names, state, self.strategy(state))

    def _appraised(self) -> Appraisal:
        require_listed(self._names.states, "explain, like stats.exploring,")
        if self._appraisal is None or self._appraisal.revision != (self._revision(), self._changes()[1]):
            baseline = self._native_baseline(self._baseline)
            policy = self._labelled(self._policy(baseline, 0), self._baseline, warns=False)
            revision = self._revision(), self._changes()[1]
            self._appraisal = Appraisal(revision, policy, lambda agent: agent._worths(baseline))  # noqa: SLF001
        return self._appraisal

    def _native_baseline(self, rule: Baseline) -> _core.Policy | None:
        # The core has kept the answers of a function that was not given to `load`.
        return (
            None
            if rule in (None, UNIFORM, lost_baseline)
            else native_baseline(rule, self._names, self._judged_states())
        )

    def policy(self, *, baseline: Rule | str | None = None, exploit: float = 0.0) -> Policy:
        """The policy to deploy: the best by all samples so far, and wary of entries that were seen rarely or never.

        With neither a discount nor a horizon, it seeks the reward per step, and then each episode's total.

        Args:
            baseline: A rule, as in `evaluate`, which it leaves only on evidence, and follows in states never played.
                By default it is the agent's own. `"uniform"` draws among the legal actions there. Without one, the
                nearest played states vote if states are tuples of numbers, and otherwise `act` raises an error.
            exploit: The worst-case value at the start that it may give up, as the samples estimate that, to earn more
                against the adversary that it has seen. With no discount, horizon or end, that is per step.
        """
        if baseline is not None or checks.number("exploit", exploit) != 0:
            require_listed(self._names.states, "exploit" if baseline is None else "a baseline")
        if self._names.is_continuous:
            return ContinuousPolicy(self._continuous_policy(), self._names.actions, self.discount)
        rule, exploit = as_baseline(baseline, self._names), checks.number("exploit", exploit)
        rule = self._baseline if rule is None else rule
        return self._labelled(self._policy(self._native_baseline(rule), exploit), rule)

    def certificate(
        self,
        confidence: float = 0.95,
        *,
        policy: Rule | None = None,
        v_min: float | None = None,
        v_max: float | None = None,
        start: Start = None,
    ) -> Certificate:
        """What the samples so far prove, by the horizon and the discount in force. It holds however they were gathered.

        The certificate has a policy of its own, which the bound is about. `certify` samples for a narrow one.

        Args:
            policy: A rule, as in `evaluate`. Both bounds are then about what that rule guarantees.
            v_min: The least that can be earned from any step on, however both sides play. `v_max` is the most. By
                default they follow from `r_min` and `r_max`, as given to the agent or known to `for_env`.
            start: A state or a distribution. By default it is that of the `Game` given to `for_env`, or else it is
                bounded from the starts of the episodes, which needs many of them.
        """
        require_listed(self._names.states, "a certificate")
        request = certificate_request(self._names, confidence, v_min, v_max, start)
        elsewhere: Baseline = UNIFORM
        if policy is not None:
            rule = as_rule("policy", policy, self._names)
            request = request._replace(policy=native_rule(rule, self._names, self._played_states()))
            elsewhere = rule if (getattr(rule, "horizon", None) or 1) == 1 else UNIFORM
        # The bounds hold whatever is played in the states never played.
        lower, upper, proven, reply = self._certificate(request)
        policies = self._labelled(proven, elsewhere), self._labelled(reply, UNIFORM, is_adversary=True)
        return Certificate(lower, upper, request.confidence, self.stats.steps - self._changes()[1], *policies)

    def _labelled(
        self, native: _core.Policy, baseline: Baseline, *, is_adversary: bool = False, warns: bool = True
    ) -> Policy:
        actions = self._names.adversary_actions if is_adversary else self._names.actions
        policy = policy_from_native(native, self._names.states, actions, self.discount, self.options["seed"])
        with_baseline(policy, baseline)
        if is_adversary:
            # With the agent's seed, it would mirror the draws of the agent's policy.
            return policy.seed(self.options["seed"] ^ 1 << 63)
        policy.player = self.player
        self._names.warn_of(self._contradictions() if warns else [], stacklevel=3)
        return policy

    def act_many(self, states: Any, legal: Any = None, adversary_legal: Any = None, *, environments: Any = None) -> Any:
        """Draw an action for each of many environments. Give their steps to `observe_many`, in the same order.

        Each environment has its own clock, episode and draws. Those that share a state take different untried actions.

        Args:
            legal: A mask for each state, as is `adversary_legal`.
            environments: The number of each state's environment; by default its position. `act` and `observe` use 0.

        Returns:
            An array of integers if the actions were given as a count, and otherwise a list.

        Examples:
            >>> agent = rmax.RMax(1, 3, known_after=1, seed=0)
            >>> actions = agent.act_many([0, 0, 0])
            >>> sorted(actions.tolist())
            [0, 1, 2]
            >>> agent.observe_many([0, 0, 0], actions, actions == 2, [0, 0, 0])
            >>> agent.act_many([0, 0, 0]).tolist()
            [2, 2, 2]
        """
        is_bare = legal is None and adversary_legal is None and environments is None
        if is_bare and (plain := self._act_plain(states)) is not None:
            return plain
        given = {"states": states, "legal": legal, "adversary_legal": adversary_legal, "environments": environments}
        if self._names.is_continuous:
            return self._names.actions.forms_of(self._act_many_continuous(*continuous.to_turns(self._names, given)))
        return self._names.actions.forms_of(self._act_many(lambda: logs.to_turns(self._names, given)))

    def observe_many(
        self,
        states: Any,
        actions: Any,
        rewards: ArrayLike,
        next_states: Any,
        *,
        adversary_actions: Any = None,
        terminated: ArrayLike | None = None,
        truncated: ArrayLike | None = None,
        durations: ArrayLike | None = None,
        legal: Any = None,
        adversary_legal: Any = None,
        environments: Any = None,
    ) -> None:
        """Learn from logged steps, just as `observe` on each in turn would. If one is refused, none is learned.

        Each argument has an item per step. `legal` and `adversary_legal` hold each step's mask, and `environments` the
        number of the environment that it was taken in. Without that, steps that follow `act_many` must be from its
        states, and belong to its environments; any others are one log of environment 0.

        Examples:
            >>> agent = rmax.RMax(2, 2)
            >>> agent.observe_many(states=[0, 1, 0], actions=[1, 0, 1], rewards=[0, 5, 0], next_states=[1, 0, 1])
            >>> agent.visits[:, :, 0].tolist()
            [[0, 2], [1, 0]]
        """
        is_bare = adversary_actions is None and legal is None and adversary_legal is None and environments is None
        is_bare = is_bare and durations is None
        if is_bare and self._observe_plain((states, actions, rewards, next_states, terminated, truncated)):
            return
        log = {
            "states": states,
            "actions": actions,
            "rewards": rewards,
            "next_states": next_states,
            "adversary_actions": adversary_actions,
            "terminated": terminated,
            "truncated": truncated,
            "durations": durations,
            "legal": legal,
            "adversary_legal": adversary_legal,
            "environments": environments,
        }
        if self._names.is_continuous:
            self._observe_many_continuous(*continuous.to_steps(self._names, log))
        else:
            self._observe_many(lambda: logs.to_steps(self._names, log))

    def merge(self, other: "Agent", *, allow_overlap: bool = False) -> None:
        """Add all samples of `other`, matching labels, so that the counts are those of one agent that saw both.

        `other` may be any learner, and stays as it is. If the call is refused, nothing is added.

        Args:
            allow_overlap: Also take an agent that may hold some of the same samples: a copy, one that was merged
                before, or one whose first run had the same seed. There is then no certificate.

        Examples:
            >>> agent, other = rmax.RMax(1, 2, seed=0), rmax.RMax(1, 2, seed=1)
            >>> agent.observe(0, 0, 0.5, 0)
            >>> other.observe(0, 1, 1.0, 0)
            >>> agent.merge(other)
            >>> agent.visits[0, :, 0].tolist()
            [1, 1]
        """
        if not isinstance(other, Agent):
            raise TypeError(f"other must be an agent of rmax's, not {type(other).__name__}")
        if other is self:
            raise ValueError("an agent cannot be merged with itself: its samples would count twice")
        if None not in (self.player, other.player) and self.player != other.player:
            raise ValueError(f"the agents play different seats, {self.player!r} and {other.player!r}")
        own, others, was_fresh = self._names, agent_names(other), self.stats.steps == 0
        if own.is_continuous != others.is_continuous:
            raise ValueError("only one of the two agents has Continuous states")
        if own.goes_by_position_against(others) or others.goes_by_position_against(own):
            raise ValueError("one agent has a game's labels, and the other their positions, as to_gymnasium shows them")
        self._merge(other, lambda met: merging.renumbered(own, others, met), bool(allow_overlap))
        if was_fresh and others.actions.are_positions:
            own.go_by_position()
        for labels, theirs in zip(own, others, strict=True):
            if was_fresh and labels.items is None and theirs.are_positions is None:
                labels.are_positions = None

    def save(self, path: Location) -> None:
        """Write all that the agent is to a file, from which `load` resumes it. A failure leaves the old file whole."""
        write_checkpoint(self, path, self._save())

    def _resume(self, names: Names, learned: bytes, noise: Any = None) -> None:
        self._load(self._algorithm, learned, names.sizes, names)
        self._names = names
        if noise is not None:
            self._noise_labels = NoiseLabels(*noise)

    def __reduce__(self) -> tuple[Any, ...]:
        attributes = dict(vars(self))
        attributes.pop("_appraisal", None)
        state = {"learned": self._save(), "names": attributes.pop("_names").describe(), "attributes": attributes}
        if (noise := attributes.pop("_noise_labels", None)) is not None:
            state["noise"] = tuple(noise)
        return copyreg.__newobj__, (type(self),), versioned(state)  # type: ignore[attr-defined]

    def __setstate__(self, state: State) -> None:
        state = upgraded("agent", state)
        self._resume(Names.from_description(state["names"]), state["learned"], state.get("noise"))
        vars(self).update(state["attributes"])
        self._follow(self._baseline)

    def __repr__(self) -> str:
        states, *actions = self._names.sizes
        sizes = ", ".join(map(str, [Continuous() if self._names.is_continuous else states, *actions]))
        options = ", ".join(f"{name}={value}" for name, value in self.options.items() if value is not None)
        stats = self.stats
        return f"<{type(self).__name__}({sizes}, {options}): {stats.known} entries known after {stats.steps} steps>"


_Learner = TypeVar("_Learner", bound=type[Agent])


def learner(kind: _Learner) -> _Learner:
    """Ties a class to the core's algorithm of the same name, with the options in the signature of its `__init__`."""
    kind._algorithm = kind.__name__  # noqa: SLF001
    kind._option_checks = option_checks(kind)  # noqa: SLF001
    return public("rmax")(kind)


def agent_names(agent: Agent) -> Names:
    """The agent's own labels, not a copy: they grow as it plays."""
    return agent._names  # noqa: SLF001


def noise_estimate(agent: Agent) -> tuple[NoiseLabels, Floats, Floats] | None:
    """With the labels, each value's probability and its standard error, by context."""
    if (labels := agent._noise_labels) is None:  # noqa: SLF001
        return None
    estimate = np.array(agent._noise()).reshape(len(labels.contexts), len(labels.values), 2)  # noqa: SLF001
    return labels, estimate[..., 0].copy(), estimate[..., 1]
