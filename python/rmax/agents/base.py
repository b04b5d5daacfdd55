"""`Agent`: what all learners share. `learner`, below the class, defines one."""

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
from rmax.agents import construction, continuous, logs, merging
from rmax.agents.certificate import Certificate, certificate_request
from rmax.agents.explanation import Explainer, Explanation
from rmax.agents.factored import with_learned_parents
from rmax.agents.options import Check, option_checks
from rmax.agents.rules import as_baseline, as_rule, baseline_callback, native_baseline, native_rule
from rmax.agents.saving import write_checkpoint
from rmax.agents.stats import Stats, stats_of
from rmax.files.checkpoint.policy_file import lost_baseline
from rmax.model import recurrence
from rmax.model.continuous import Continuous, require_listed
from rmax.model.continuous_policy import ContinuousPolicy
from rmax.model.contradictions import explain, explain_change
from rmax.model.dynamics import NoiseLabels
from rmax.model.factors import Factors
from rmax.model.game import Game, Start, any_native_game, game_from_native
from rmax.model.matching import translation
from rmax.model.names import Names
from rmax.model.policy import Policy, policy_from_native
from rmax.model.policy_arguments import Rule
from rmax.model.strategies import UNIFORM, Baseline, dense_strategy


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
    _special_states: ClassVar[tuple[type, ...]] = ()
    """Those of `Factors`, `Dynamics` and `Continuous` that it takes as `n_states`."""
    _options_from_env: ClassVar[tuple[str, ...]] = ("r_max",)
    _names: Names
    _noise_labels: NoiseLabels | None = None
    _baseline: Baseline = None
    _explainer: Explainer | None = None

    player: Hashable = None
    """Its seat, if it was made for a PettingZoo environment."""

    def _begin(self, arguments: Mapping[str, Any]) -> None:
        """The whole body of a learner's `__init__`, which passes its `locals()`."""
        options = {name: check(name, arguments[name]) for name, check in self._option_checks.items()}
        config = construction.configure(type(self).__name__, self._algorithm, options, arguments, self._special_states)
        names = config.names
        action_counts = [None if labels.grows else len(labels) for labels in (names.actions, names.adversary_actions)]
        self._start(config.algorithm, config.options, action_counts, checks.seed(arguments["seed"]), names)
        self._names, self._noise_labels = names, config.noise_labels
        self._follow(config.baseline)
        if config.restarts_on_change:
            self._restart_on_change()

    def _follow(self, baseline: Baseline) -> None:
        if baseline is not None:
            self._baseline = baseline
            self._set_baseline(baseline_callback(self))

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
        states, names, rewards, seat = construction.facts_of(env, state, player, factors, actions, cls._special_states)
        options = {name: rewards[name] for name in cls._options_from_env if name in cls._option_checks} | options
        agent = cls(states, names.actions, names.adversary_actions, **options)
        agent.player = seat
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
        """The `Factors` that it was made with, if any. Parents that were left out are filled in from the samples."""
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
        """Where the samples contradict its assumptions: an unchanging world, states that recur, and any `Factors`."""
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
            if self._stats()["steps"] != counters["steps"]:
                return np.nan
            return self._current_explainer().exploring_share(self._names, self._recent_steps())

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
        require_listed(self._names.states, "empirical_game()")
        return game_from_native(self._empirical_game(len(self._names.states)), Names.of(*self._names))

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
        return self._current_explainer().explain(self, self._names, state, self.strategy(state))

    def _current_explainer(self) -> Explainer:
        require_listed(self._names.states, "explain, like stats.exploring,")
        revision = self._revision(), self._changes()[1]
        if self._explainer is None or self._explainer.revision != revision:
            baseline = self._native_baseline(self._baseline)
            policy = self._labelled(self._policy(baseline, 0), self._baseline, warns=False)
            self._explainer = Explainer(revision, policy, baseline)
        return self._explainer

    def _native_baseline(self, rule: Baseline) -> _core.Policy | None:
        # A function that was not given to `load` cannot be called, but the core has kept its answers.
        if rule in (None, UNIFORM, lost_baseline):
            return None
        return native_baseline(rule, self._names, self._judged_states())

    def policy(self, *, baseline: Rule | str | None = None, exploit: float = 0.0) -> Policy:
        """The policy to deploy: the best by all samples so far, and wary of entries that were seen rarely or never.

        With neither a discount nor a horizon, it seeks the reward per step, and then each episode's total.

        Args:
            baseline: A rule, as in `evaluate`, which it leaves only on evidence, and follows in states never played.
                By default it is the agent's own. `"uniform"` plays at random in those states. With no baseline, the
                nearest played states vote if states are tuples of numbers, and otherwise `act` raises an error.
            exploit: How much of its estimated worst-case value at the start it may give up, to earn more against the
                adversary that it has seen. With no discount, horizon or end of an episode, this is per step.
        """
        if (exploit := checks.number("exploit", exploit)) != 0 or baseline is not None:
            require_listed(self._names.states, "exploit" if baseline is None else "a baseline")
        if self._names.is_continuous:
            return ContinuousPolicy(self._continuous_policy(), self._names.actions, self.discount)
        rule = self._baseline if baseline is None else as_baseline(baseline, self._names)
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
        # With the agent's seed, the adversary's policy would mirror the draws of the agent's.
        actions, seed = self._names.actions_of(is_adversary), self.options["seed"] ^ (is_adversary << 63)
        policy = policy_from_native(native, self._names.states, actions, self.discount, seed, baseline)
        if not is_adversary:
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
        given = locals()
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
        log = locals()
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
        merging.require_compatible(own, others)
        self._merge(other, lambda met: merging.renumbered(own, others, met), bool(allow_overlap))
        if was_fresh:
            merging.inherit_positions(own, others)

    def save(self, path: Location) -> None:
        """Write the whole agent to a file, from which `load` resumes it. A failure leaves the old file whole."""
        write_checkpoint(self, path)

    def _resume(self, names: Names, learned: bytes, noise: Any = None) -> None:
        self._load(self._algorithm, learned, names.sizes, names)
        self._names = names
        if noise is not None:
            self._noise_labels = NoiseLabels(*noise)

    def __reduce__(self) -> tuple[Any, ...]:
        attributes = dict(vars(self))
        attributes.pop("_explainer", None)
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
    """The labels, the probabilities and their standard errors. The arrays have shape (contexts, noise values)."""
    if (labels := agent._noise_labels) is None:  # noqa: SLF001
        return None
    estimate = np.array(agent._noise()).reshape(len(labels.contexts), len(labels.values), 2)  # noqa: SLF001
    return labels, estimate[..., 0].copy(), estimate[..., 1]
