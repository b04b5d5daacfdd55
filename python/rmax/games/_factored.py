"""Games whose states are tuples."""

from collections.abc import Hashable
from typing import Any

from rmax._support import checks
from rmax.model.factored_game import FactoredGame, Values
from rmax.model.factors import Factors


def sysadmin(n: int = 8) -> FactoredGame:
    """SysAdmin: keep a two-way ring of `n` machines running, with at most one reboot a step.

    A machine is down (0) or up (1), and all start up. One that is up fails with probability 0.05, plus 0.3 for each
    neighbour that is down. One that is down stays so until it is rebooted, which is sure to work. Each machine that
    is up pays 1, and a reboot costs 1. Action `i` reboots machine `i`, and action `n` waits.
    """
    n = checks.count("n", n, most=1000)

    def transition(machine: int, up: Values, reboot: int | None) -> list[float]:
        if reboot is not None:
            return [0.0, 1.0]
        failure = 0.05 + 0.3 * sum(not up[other] for other in up if other != machine) if up[machine] else 1.0
        return [failure, 1 - failure]

    factors = Factors(
        variables=dict.fromkeys(range(n), 2),
        parents=_ring(n),
        touches={action: [action] if action < n else [] for action in range(n + 1)},
        rewards=[[machine] for machine in range(n)],
    )
    return FactoredGame(
        factors,
        n + 1,
        transition=transition,
        reward=lambda up: sum(up.values()),
        action_reward=lambda action: -float(action < n),
        start=(1,) * n,
    )


def stocks(sectors: int = 3, stocks: int = 2) -> FactoredGame:
    """Stocks (Strehl, Diuk and Littman, 2007): own the sectors that are rising.

    A stock is falling (0) or rising (1). It rises next with probability 0.1, plus 0.8 times the share of its sector
    that is rising. Each stock of a sector that is owned before the action pays 1 if it is rising, and else -1. Action
    `i` buys or sells sector `i`, and action `sectors` waits. At the start nothing is owned, and all are falling.
    """
    sectors, stocks = checks.count("sectors", sectors, most=1000), checks.count("stocks", stocks, most=1000)
    members = {f"own {sector}": [f"stock {sector}.{stock}" for stock in range(stocks)] for sector in range(sectors)}
    parents: dict[Hashable, list[str]] = {}
    for owned, sector in members.items():
        parents |= {owned: [owned], **dict.fromkeys(sector, sector)}

    def transition(variable: str, values: Values, trade: int | None) -> Any:
        if variable in members:
            return {values[variable] ^ (trade is not None): 1.0}
        rise = 0.1 + 0.8 * sum(values.values()) / stocks
        return [1 - rise, rise]

    def reward(values: Values) -> float:
        is_owned, is_rising = values.values()
        return float(is_owned * (2 * is_rising - 1))

    factors = Factors(
        variables=dict.fromkeys(parents, 2),
        parents=parents,
        touches={**{action: [owned] for action, owned in enumerate(members)}, sectors: []},
        rewards=[[owned, stock] for owned, sector in members.items() for stock in sector],
    )
    return FactoredGame(factors, sectors + 1, transition=transition, reward=reward)


def network_defence(n: int = 12, subnets: int = 4) -> FactoredGame:
    """Network defence: a ring of `n` servers, cut into `subnets` arcs. One arc is guarded, and one is attacked.

    A server is infected (0) or clean (1), and all start clean. In the guarded arc an attack fails, and an infected
    server is cleaned with probability 0.8. Elsewhere it stays infected; and a clean server is infected by an attack
    with probability 0.7, and apart from that by each infected neighbour with 0.1. A clean server of arc `i` pays
    `1 + i / subnets`, and catching an attack pays `n`. Each side's action `i` picks arc `i`.
    """
    n = checks.count("n", n, least=2, most=1000)
    subnets = checks.count("subnets", subnets, least=2, most=n)
    arcs = {arc: [server for server in range(n) if server * subnets // n == arc] for arc in range(subnets)}

    def transition(server: int, clean: Values, guarded: int | None, attacked: int | None) -> list[float]:
        if not clean[server]:
            return [1.0, 0.0] if guarded is None else [0.2, 0.8]
        safe = 0.9 ** sum(not value for value in clean.values())
        safe *= 0.3 if attacked is not None and guarded is None else 1.0
        return [1 - safe, safe]

    def reward(clean: Values) -> float:
        ((server, is_clean),) = clean.items()
        return float(is_clean * (1 + server * subnets // n / subnets))

    factors = Factors(
        variables=dict.fromkeys(range(n), 2),
        parents=_ring(n),
        touches=arcs,
        adversary_touches=arcs,
        rewards=[[server] for server in range(n)],
    )
    return FactoredGame(
        factors,
        subnets,
        subnets,
        transition=transition,
        reward=reward,
        action_reward=lambda guarded, attacked: float(n * (guarded == attacked)),
        start=(1,) * n,
    )


def _ring(n: int) -> dict[int, list[int]]:
    return {at: sorted({(at - 1) % n, at, (at + 1) % n}) for at in range(n)}
