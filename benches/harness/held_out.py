"""Sixteen tasks that played no part in choosing the exploration bonus or its constants.

`HELD_OUT[name]` is (maker, steps, the best of 28 settings of the rivals for that task, the best for runs twenty times
as long). A change to the bonus that was tried on these needs new ones.
"""

import math
from itertools import permutations, product

import numpy as np

from harness.outcomes import binomial, from_outcomes


def seat_pricing(days=14, seats=6):
    """Post one of six fares each day until a flight leaves. Late customers pay more, and an empty seat pays nothing."""

    def outcomes(state, action):
        day, sold = state
        fare = 80 + 60 * action
        for p, asked in binomial(2, 0.8 * math.exp(-((fare / (150 + 12 * day)) ** 2))):
            after = min(sold + asked, seats)
            yield p, (day + 1, after) if day + 1 < days else (0, 0), fare * (after - sold)

    return from_outcomes([(day, sold) for day in range(days) for sold in range(min(2 * day, seats) + 1)], 6, outcomes)


def crossing(room=9):
    """Costs only. Keep or switch the green light of two roads. None pass during a switch; a waiting car costs 5 s."""

    def outcomes(state, switches):
        *queues, green = state
        if not switches:
            queues[green] = max(queues[green] - 2, 0)
        for (p, main), (q, side) in product(binomial(2, 0.42), binomial(2, 0.22)):
            after = min(queues[0] + main, room), min(queues[1] + side, room)
            yield p * q, (*after, green ^ switches), -5 * (sum(queues) + main + side)

    return from_outcomes(product(range(room + 1), range(room + 1), range(2)), 2, outcomes)


def crop_rotation(soils=6, blights=4):
    """Sow wheat, potatoes, beans or clover. Crops drain or feed the soil, and potatoes breed blight. Harvests vary."""

    def outcomes(state, crop):
        soil, blight = state
        worth = (300 + 160 * soil, (900 + 220 * soil) * 0.6**blight, 520, 0)[crop]
        fed = min(max(soil + (-1, -2, 1, 2)[crop], 0), soils - 1)
        spread = [(0.8, min(blight + 2, blights - 1))] if crop == 1 else [(0.8, max(blight - 1, 0))]
        changes = product([(0.7, fed), (0.3, soil)], [*spread, (0.2, blight)], binomial(4, 0.5))
        for (p, richness), (q, spores), (r, weather) in changes:
            yield p * q * r, (richness, spores), worth * (0.3 + 0.35 * weather) - (400, 700, 350, 80)[crop]

    return from_outcomes(product(range(soils), range(blights)), 4, outcomes)


def savings(richest=24):
    """Spend up to 5 units, for their logarithm. Savings now and then earn interest, and wages come in spells."""

    def outcomes(state, spends):
        wealth, has_wage = state
        spent = min(spends, wealth)
        left, ends = wealth - spent, (0.2, 0.08)[has_wage]
        for (p, interest), (q, spell) in product(
            binomial(1, 0.015 * left), ((ends, 1 - has_wage), (1 - ends, has_wage))
        ):
            yield p * q, (min(left + interest + 3 * has_wage, richest), spell), math.log(0.25 + spent)

    return from_outcomes(product(range(richest + 1), range(2)), 6, outcomes)


def market_maker(limit=5):
    """Quote a bid and an offer, each 1 to 3 cents from a price that jumps about. Stock held gains or loses with it."""

    def outcomes(held, action):
        bid, offer = (1 + place for place in divmod(action, 3))
        buys, sells = (held < limit) * 0.9 * 0.55**bid, (held > -limit) * 1.1 * 0.55**offer
        for (p, bought), (q, sold), (r, ups) in product(binomial(1, buys), binomial(1, sells), binomial(2, 0.5)):
            after = held + bought - sold
            yield p * q * r, after, 0.01 * (bid * bought + offer * sold + 2 * after * (ups - 1) - 0.03 * after**2)

    return from_outcomes(sorted(range(-limit, limit + 1), key=abs), 9, outcomes)


def underwriter(phases=4, books=5):
    """Shrink, keep or grow a book of storm cover, reinsured or not. Storms are rare and dear, and raise premiums."""

    def outcomes(state, action):
        phase, book = state
        change, is_reinsured = divmod(action, 2)
        size = min(max(book + change - 1, 0), books - 1)
        kept, softens = size * (0.3 if is_reinsured else 1), 0.03
        income = size * (0.3 + 0.35 * phase) - 0.95 * (size - kept) - 0.06 * size**2 - 0.3 * (size > book)
        yield 0.008, (phases - 1, size), income - 40 * kept
        yield 0.002, (phases - 1, size), income - 150 * kept
        yield softens, (max(phase - 1, 0), size), income
        yield 0.99 - softens, (phase, size), income

    return from_outcomes(product(range(phases), range(books)), 6, outcomes)


def drug_trials(stages=4):
    """License a compound out, or try it in a small or a large study. Few reach the market, where some earn 1,500."""

    def outcomes(state, study):
        stage, promise = state
        cost, passes = (0, 1, 1.8)[study] * 2.5**stage, 0.1 + 0.18 * promise + 0.12 * study
        if study:
            if stage == stages - 1:
                yield from ((passes * p, (0, 1), sales - cost) for p, sales in ((0.85, 100), (0.15, 1500)))
            else:
                for p, news in binomial(2, 0.5):
                    yield passes * p, (stage + 1, min(max(promise + news - 1, 0), 2)), -cost
        for p, fresh in binomial(2, 0.4):
            yield (p * (1 - passes), (0, fresh), -cost) if study else (p, (0, fresh), 3 * stage**2)

    return from_outcomes(product(range(stages), range(3)), 3, outcomes)


def thermostat(degrees=12):
    """Costs only. Heat a room at one of four powers, through day and night. Cold counts only while people are in."""

    def outcomes(state, power):
        watch, warmth = state
        outside, tariff = (-2, -3, 1, 4, 2, 0)[watch], (0.1, 0.1, 0.25, 0.2, 0.35, 0.25)[watch]
        aim = warmth + 1.3 * power - 0.2 * (warmth - outside)
        cost = tariff * power**1.3 + (0.02, 0.02, 0.1, 0, 0.1, 0.1)[watch] * (warmth - 8) ** 2
        for (p, up), (q, draught) in product(binomial(1, aim % 1), ((0.85, 0), (0.15, 1))):
            yield p * q, ((watch + 1) % 6, min(max(math.floor(aim) + up - draught, 0), degrees - 1)), -cost

    return from_outcomes(product(range(6), range(degrees)), 4, outcomes)


def pendulum(angles=24, fastest=9):
    """Swing a pendulum up with a motor too weak to lift it, and hold it there. A step pays for height, less effort."""

    def outcomes(state, action):
        angle, speed = state
        radians = 2 * math.pi * angle / angles
        aim = min(max(0.97 * speed - 1.3 * math.sin(radians) + 0.6 * (action - 1), -fastest), fastest)
        for p, faster in binomial(1, aim % 1):
            after = math.floor(aim) + faster
            for q, further in binomial(1, after / 2 % 1):
                pay = math.sin(radians / 2) ** 4 - 0.02 * abs(action - 1)
                yield p * q, ((angle + after // 2 + further) % angles, after), pay

    # Only states that the pendulum can reach from rest.
    states, seen = [(0, 0)], {(0, 0)}
    for state in states:
        found = {to for action in range(3) for p, to, _ in outcomes(state, action) if p > 0} - seen
        states += sorted(found)
        seen |= found
    return from_outcomes(states, 3, outcomes)


def sailing(side=6):
    """Sail to the far corner of a bay, which pays 60. A leg costs its minutes, most when close to a shifting wind."""
    headings = (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)

    def outcomes(state, heading):
        y, x, wind = state
        (dy, dx), off = headings[heading], abs((heading - wind + 4) % 8 - 4)
        to = (min(max(y + dy, 0), side - 1), min(max(x + dx, 0), side - 1)) if off else (y, x)
        minutes, arrives = (6, 9, 5, 3, 4)[off] * math.hypot(dy, dx), to == (side - 1, side - 1)
        for p, shift in ((0.25, -1), (0.5, 0), (0.25, 1)):
            yield p, (*((0, 0) if arrives else to), (wind + shift) % 8), 60 * arrives - minutes

    return from_outcomes([s for s in product(range(side), range(side), range(8)) if min(s[:2]) < side - 1], 8, outcomes)


def cave(slip=0.05):
    """Walk a cave to one of three exits, each of which leads back to the start. The farther ones pay more."""
    plan = (
        "S..#.....#....",
        ".#.#.###.#.##.",
        ".#...#...#.#c.",
        ".###.#.###.###",
        "..a#.#.....#..",
        "####.#####.#.#",
        "b....#.......#",
    )
    cells = {(y, x): mark for y, row in enumerate(plan) for x, mark in enumerate(row) if mark != "#"}
    moves, prizes = ((0, 1), (1, 0), (0, -1), (-1, 0)), {"a": 2, "b": 10, "c": 50}

    def outcomes(cell, action):
        for way, (dy, dx) in enumerate(moves):
            to = ahead if (ahead := (cell[0] + dy, cell[1] + dx)) in cells else cell
            prize = prizes.get(cells[to], 0)
            yield slip / 4 + (1 - slip) * (way == action), (0, 0) if prize else to, prize

    return from_outcomes([cell for cell, mark in cells.items() if mark not in prizes], 4, outcomes)


def hanoi(discs=5):
    """Move a tower to the third peg, which pays 1 and puts it back. An illegal move does nothing. No noise."""
    moves = list(permutations(range(3), 2))

    def outcomes(pegs, action):
        source, target = moves[action]
        top = pegs.index(source) if source in pegs else None
        after = pegs if top is None or target in pegs[:top] else (*pegs[:top], target, *pegs[top + 1 :])
        yield (1, (0,) * discs, 1) if after == (2,) * discs else (1, after, 0)

    return from_outcomes(list(product(range(3), repeat=discs))[:-1], 6, outcomes)


def lights_out(side=3, deals=24):
    """Press a lamp to flip it and its neighbours, at -1 a press. A dark board pays 10, and another is dealt."""
    lamps = list(product(range(side), repeat=2))
    flips = [sum(1 << k for k, lamp in enumerate(lamps) if math.dist(lamp, pressed) <= 1) for pressed in lamps]
    boards = range(2 ** len(lamps) - 1, 0, -1)
    dealt = np.random.default_rng(2).choice(boards, deals, replace=False).tolist()

    def outcomes(board, pressed):
        if after := board ^ flips[pressed]:
            yield 1, after, -1
        else:
            yield from ((1 / deals, deal, 10) for deal in dealt)

    return from_outcomes(boards, len(lamps), outcomes)


def darts(start=40):
    """Count down to exactly 0 on a board of ten numbers, which pays 1. Most darts stray, and going under restarts."""
    board = 10, 1, 8, 3, 6, 5, 9, 2, 7, 4

    def outcomes(left, aim):
        yield 0.1, left, 0
        for (p, stray), (q, times) in product(((0.25, -1), (0.5, 0), (0.25, 1)), ((0.75, 1), (0.15, 2))):
            after = left - times * board[(aim + stray) % len(board)]
            yield p * q, after if after > 0 else start, int(after == 0)

    return from_outcomes(range(start, 0, -1), len(board), outcomes)


def auction(kinds=5, bids=10):
    """Bid for one of five kinds of advertising slot, and pay the bid on a win. Only a click on the slot pays back."""

    def outcomes(kind, action):
        bid, clicks = 0.02 * action, (0.04, 0.1, 0.15, 0.22, 0.3)[kind]
        wins = bid**3 / (bid**3 + (0.05, 0.03, 0.1, 0.06, 0.12)[kind] ** 3)
        for after in range(kinds):
            for p, pay in ((1 - wins, 0), (wins * clicks, 1 - bid), (wins * (1 - clicks), -bid)):
                yield p / kinds, after, pay

    return from_outcomes(range(kinds), bids, outcomes)


def radio_link(signals=7):
    """Send a frame at one of eight rates, in kbit/s, over a signal that fades slowly. Fast frames are often lost."""
    rates = 6000, 9000, 12_000, 18_000, 24_000, 36_000, 48_000, 54_000

    def outcomes(signal, rate):
        arrives = 0.97 / (1 + math.exp(1.6 * (rate - 1.1 * signal - 1.5)))
        for (p, is_heard), (q, drift) in product(binomial(1, arrives), ((0.06, -1), (0.88, 0), (0.06, 1))):
            yield p * q, min(max(signal + drift, 0), signals - 1), rates[rate] * is_heard

    return from_outcomes(range(signals), len(rates), outcomes)


HELD_OUT = {
    "seat pricing": (seat_pricing, 50_000, "mbie_eb 0.1 0.99", "mbie_eb 0.3 0.998"),
    "crossing": (crossing, 50_000, "mbie_eb 0.3 0.95", "mbie_eb 1 0.998"),
    "crop rotation": (crop_rotation, 50_000, "mbie_eb 0.3 0.998", "mbie_eb 0.3 0.998"),
    "savings": (savings, 50_000, "mbie_eb 0.3 0.998", "mbie_eb 1 0.998"),
    "market maker": (market_maker, 50_000, "mbie_eb 0.01 0.998", "oim 0.1 0.99"),
    "underwriter": (underwriter, 50_000, "oim 0.3 0.95", "oim 0.3 0.99"),
    "drug trials": (drug_trials, 50_000, "oim 0.02 0.95", "oim 0.1 0.95"),
    "thermostat": (thermostat, 50_000, "mbie_eb 0.03 0.95", "mbie_eb 0.03 0.99"),
    "pendulum": (pendulum, 50_000, "mbie_eb 0.03 0.95", "mbie_eb 0.03 0.99"),
    "sailing": (sailing, 50_000, "mbie_eb 0.03 0.95", "oim 0.02 0.998"),
    "cave": (cave, 50_000, "mbie_eb 0.03 0.99", "mbie_eb 0.03 0.99"),
    "hanoi": (hanoi, 50_000, "mbie_eb 0.01 0.99", "mbie_eb 0.01 0.99"),
    "lights out": (lights_out, 50_000, "mbie_eb 0.03 0.95", "mbie_eb 0.03 0.95"),
    "darts": (darts, 50_000, "oim 0.1 0.99", "oim 0.3 0.95"),
    "auction": (auction, 20_000, "mbie_eb 0.3 0.95", "oim 0.1 0.99"),
    "radio link": (radio_link, 20_000, "oim 0.1 0.99", "oim 0.3 0.99"),
}
