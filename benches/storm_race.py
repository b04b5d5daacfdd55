"""rmax beside Storm on the Quantitative Verification Benchmark Set: `make bench-storm QVBS=path/to/qcomp`.

The set is by Hartmanns, Klauck, Parker, Quatmann and Ruijters (TACAS 2019), under CC BY 4.0, and the answers below are
those that it publishes. Its models are in a checkout of github.com/ahartmanns/qcomp.

Both solve all states of one matrix, on one thread, and building it counts for neither. Storm runs stormpy's default
method, which is topological and sound. A second ratio charges rmax for `from_storm` too.
"""

import re
import sys
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import stormpy

import rmax

LEAST_STATES = 10_000
"""A smaller model's answer is checked, but it is not timed."""

# By the name of its JANI file, a model's constants, and the published answer for each property.
MODELS = {
    "consensus.4": (
        {"K": 4},
        {"c2": 0.40627527236938477, "disagree": 0.15607306398806395, "steps_max": 1083.0, "steps_min": 768.0},
    ),
    "csma.2-6": (
        {},
        {
            "all_before_max": 0.9999995231628418,
            "some_before": 0.999969482421875,
            "time_max": 89.26394168264682,
            "time_min": 84.59041297282278,
        },
    ),
    "csma.3-2": (
        {},
        {"all_before_min": 0.43496662487687193, "time_max": 105.21135384074029, "time_min": 93.62411801295093},
    ),
    "eajs.3": ({"energy_capacity": 150, "B": 7}, {"ExpUtil": 6.007519407845207}),
    "echoring": ({"ITERATIONS": 2}, {"MinFailed": 2.9528259735546e-07, "MaxOffline1": 2.4103690055658e-07}),
    "exploding-blocksworld.5": ({}, {"goal": 0.9}),
    "firewire.false": ({"delay": 36, "deadline": 200}, {"time_max": 365.0, "time_min": 138.25, "time_sending": 202.25}),
    "resource-gathering": (
        {"B": 200, "GOLD_TO_COLLECT": 15, "GEM_TO_COLLECT": 15},
        {"expgold": 22.07144159280847, "expsteps": 193.88888888888889, "prgoldgem": 0.8080456033115208},
    ),
    "wlan.2": (
        {"COL": 0},
        {
            "cost_max": 227315.32459918424,
            "cost_min": 7625.0,
            "num_collisions": 1.2014594670294494,
            "time_max": 3881.809882707493,
        },
    ),
    "wlan_dl.0": ({"deadline": 80}, {"deadline": 0.81640625}),
    "zeroconf": (
        {"N": 1000, "K": 2, "reset": False},
        {"correct_max": 0.001060796942774321, "correct_min": 0.0001071202246404347},
    ),
    "zeroconf_dl": (
        {"N": 1000, "K": 1, "reset": False, "deadline": 30},
        {"deadline_max": 0.005397648051019144, "deadline_min": 5.760746777645765e-25},
    ),
    "crowds": ({"TotalRuns": 5, "CrowdSize": 10}, {"positive": 0.10478678887151971}),
    "nand": ({"N": 20, "K": 2}, {"reliable": 0.4128626239673106}),
    "haddad-monmege": ({"N": 100, "p": 0.7}, {"target": 0.7, "exp_steps": 1.901475900342344e30}),
}


def questions(checkout):
    """Each one's name, Storm's model and property, and the published answer."""
    files = {path.stem: path for path in sorted(checkout.rglob("*.jani"))}
    if missing := [name for name in MODELS if name not in files]:
        sys.exit(f"there is no {missing[0]}.jani under {checkout}")
    for name, (constants, published) in MODELS.items():
        jani, properties = stormpy.parse_jani_model(files[name], property_filter=list(published))
        jani, properties = stormpy.instantiate_constants(jani, constants, properties)
        model = stormpy.build_model(jani, properties)
        for one in properties:
            yield f"{name} {one.get_name()}", model, one, published[one.get_name()]


def arguments(model, formula):
    """Those of `from_storm`, and those of `solve`. For an expected time, the model gets a reward of 1 a step."""

    def states(condition):
        flags = np.zeros(model.nr_states, bool)
        flags[list(stormpy.model_checking(model, condition).get_truth_values_vector())] = True
        return flags

    text, path = str(formula), formula.subformula
    asked = {"minimize": formula.has_optimality_type and formula.optimality_type.name == "MINIMIZE"}
    if hasattr(path, "right_subformula"):
        asked |= {"goal": states(path.right_subformula), "avoid": ~states(path.left_subformula)}
    elif hasattr(path, "subformula"):
        asked["goal"] = states(path.subformula)
    if text.startswith("R"):
        asked["reward"] = formula.reward_name
    elif text.startswith("T"):
        model.add_reward_model("one_a_step", stormpy.models.SparseRewardModel[float]([1.0] * model.nr_states))
        asked["reward"] = "one_a_step"
    steps = re.search(r"steps<=(\d+)", text)
    return asked, {"horizon": int(steps[1])} if steps else {"discount": 1}


def least_time(call):
    times = []
    while len(times) < 3 and sum(times) < 0.5:
        began = time.process_time()
        result = call()
        times.append(time.process_time() - began)
    return min(times), result


def main(checkout):
    """Prints the race, and returns whether every published answer lies within its gap."""
    print(f"{'question':36} {'states':>8} {'times as fast':>14} {'with from_storm':>16} {'gap':>8}  published answer")
    leads, overall_leads, are_right = {}, {}, True
    for name, model, question, published in questions(checkout):
        asked, objective = arguments(model, question.get_raw_formula())
        converting, game = least_time(partial(rmax.from_storm, model, **asked))
        ours, solution = least_time(partial(rmax.solve, game, threads=1, **objective))
        ratios = " " * 31
        if model.nr_states >= LEAST_STATES:
            theirs, _ = least_time(partial(stormpy.model_checking, model, question))
            leads[name], overall_leads[name] = theirs / ours, theirs / (ours + converting)
            ratios = f"{leads[name]:13.2f}x {overall_leads[name]:15.2f}x"
        value = -solution.value if asked["minimize"] else solution.value
        is_right = abs(value - published) <= solution.gap + 1e-12 * published
        are_right &= is_right
        verdict = "within the gap" if is_right else f"WRONG: {published}, not {value}"
        print(f"{name:36} {model.nr_states:8} {ratios} {solution.gap:8.1e}  {verdict}", flush=True)
    for title, by_name in {"solving": leads, "with from_storm": overall_leads}.items():
        worst, slower = min(by_name, key=by_name.get), sum(lead < 1 for lead in by_name.values())
        print(
            f"{title}: geometric mean {geometric_mean(by_name.values()):.2f}x, worst {by_name[worst]:.2f}x ({worst}), "
            f"slower in {slower} of {len(by_name)}"
        )
    return are_right


if __name__ == "__main__":
    sys.exit(__doc__ if len(sys.argv) != 2 else not main(Path(sys.argv[1])))
