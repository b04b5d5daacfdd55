"""`Certificate`: what an agent's samples prove."""

from dataclasses import dataclass

from rmax._native.protocols import CertificateRequest
from rmax._support import checks
from rmax._support.pickling import Result, public
from rmax.model.game import Start
from rmax.model.names import Names
from rmax.model.policy import Policy
from rmax.model.start import start_states


@public("rmax")
@dataclass(frozen=True, eq=False)
class Certificate(Result):
    """With probability `confidence`, `lower <= what policy guarantees <= what any policy guarantees <= upper`.

    All are values at the start, for its `discount` and `horizon`. If a rule was given, `policy` is that rule, and
    `upper` is about it alone.
    """

    lower: float
    """`policy` earns at least this against any adversary."""
    upper: float
    """No policy earns more than this against `adversary_policy`."""
    confidence: float
    """The probability, over the samples, that both bounds hold."""
    steps: int
    """The number of samples that it rests on."""
    policy: Policy
    """The agent's policy that `lower` is about."""
    adversary_policy: Policy
    """The adversary's policy that `upper` is about."""
    converged: bool | None = None
    """From `certify`, whether the bounds came within `epsilon` of each other."""

    @property
    def gap(self) -> float:
        """`upper - lower`: the most that `policy` falls short of the best."""
        return self.upper - self.lower

    @property
    def discount(self) -> float | None:
        """The discount of the values. An agent that was given none has one that rises as it learns."""
        return self.policy.discount

    @property
    def horizon(self) -> int | None:
        """The steps that the values count, if the agent was given a horizon."""
        return self.policy.horizon

    def __repr__(self) -> str:
        names = "lower", "upper", "discount", "horizon", "confidence", "steps", "converged"
        shown = (f"{name}={value}" for name in names if (value := getattr(self, name)) is not None)
        return f"Certificate({', '.join(shown)})"


def certificate_request(
    names: Names, confidence: float, v_min: float | None, v_max: float | None, start: Start
) -> CertificateRequest:
    request = CertificateRequest(
        checks.number("confidence", confidence),
        checks.optional_number("v_min", v_min),
        checks.optional_number("v_max", v_max),
        start=None,
    )
    if start is None:
        return request
    indices, probabilities = start_states(names.states, start)
    return request._replace(start=(indices, checks.distribution("start", probabilities) / probabilities.sum()))
