"""Self-play for a narrow certificate."""

from rmax.agents.base import learner
from rmax.agents.certificate import Certificate
from rmax.agents.self_play import BothSeats
from rmax.model.game import Game, Start, any_native_game
from rmax.model.labels import Space
from rmax.model.policy_arguments import Rule


@learner
class Certifier(BothSeats):
    """Plays both seats where a certificate needs samples. It is what `certify` runs, for a simulator of your own.

    Go back to the start at the horizon or, without one, with probability `1 - discount` after each step, so that the
    samples fall where they bear on the start's value. The options are those of `certify`.

    Examples:
        Matching pennies is worth 0.

        >>> agent = rmax.Certifier(1, 2, 2, horizon=1, r_min=-1, r_max=1, seed=0)
        >>> for _ in range(2000):
        ...     mine, theirs = agent.act(0)
        ...     agent.observe(0, mine, 1 if mine == theirs else -1, 0, adversary_action=theirs)
        >>> certificate = agent.certificate(start=0)
        >>> -0.02 < certificate.lower <= 0 <= certificate.upper < 0.02
        True
    """

    def __init__(
        self,
        n_states: Space,
        n_actions: Space,
        n_adversary_actions: Space = 1,
        *,
        horizon: int | None = None,
        discount: float | None = None,
        confidence: float = 0.95,
        r_min: float | None = None,
        r_max: float | None = None,
        v_min: float | None = None,
        v_max: float | None = None,
        seed: int | None = None,
    ) -> None:
        self._begin(locals())

    def certificate(
        self,
        confidence: float | None = None,
        *,
        policy: Rule | None = None,
        v_min: float | None = None,
        v_max: float | None = None,
        start: Start = None,
    ) -> Certificate:
        """As for any agent, but `confidence`, `v_min` and `v_max` are by default those that it was made with."""
        given = {"confidence": confidence, "v_min": v_min, "v_max": v_max}
        premises = {name: self.options[name] if value is None else value for name, value in given.items()}
        return super().certificate(**premises, policy=policy, start=start)


def sample_with_restarts(certifier: Certifier, game: Game, steps: int, seed: int) -> None:
    """Plays, wholly in Rust, the game that it was made for."""
    certifier._sample(any_native_game(game), steps, seed)  # noqa: SLF001
