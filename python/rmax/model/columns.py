"""The columns of tables and logs, and the names that they go by."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

Renaming = Mapping[Any, str | None]
"""For a column's title, what it holds, or `None` to set it aside."""


class Column(NamedTuple):
    name: str
    kind: Literal["label", "number", "flag", "set"]
    synonyms: str = ""
    """As `spelling` gives them. Plurals need no mention."""
    hint: str | None = None
    """A pattern for titles that may mean this column. They are refused until the user says what they hold."""
    in_games: bool = True
    argument: str | None = None
    """The argument of `observe_many` that a log's column becomes."""
    empty: str = ""
    """What an empty cell of numbers stands for, if it may be empty."""
    stands_for: str | None = None
    """The column that this one can replace. If both are present, this one is read only if the user names it."""


COLUMNS = [
    Column(
        "state",
        "label",
        "s st statet idstatefrom from fromstate statefrom startstate currentstate stateid obs observation",
        argument="states",
    ),
    Column("action", "label", "a at act actiont idaction actionid agentaction", argument="actions"),
    Column(
        "adversary_action",
        "label",
        "b idoutcome adversary opponent opponentaction oppaction advaction enemyaction",
        hint=r"^(opp(?!ort)|adv(?!an)|enemy|rival|foe|their|other(act|move|player))|(player|agent|^p)(2|two|b$)"
        r"|^(a|act|action|move)(2|b|opp.*|adv.*)$|^col(umn)?player"
        r"|^(?!prev|last|next|best|greedy|optimal|legal|valid|avail|allowed|trans|inter|fr|re|satis)"
        r".+(action|move|choice)$",
        argument="adversary_actions",
    ),
    Column(
        "next_state",
        "label",
        "sp s2 st1 statet1 ns idstateto to tostate stateto endstate snext nexts sprime statenext newstate nextstateid "
        "nextobs obsnext newobs nextobservation newobservation",
        argument="next_states",
    ),
    Column("probability", "number", "p prob probabilities transitionprobability"),
    Column("reward", "number", "r rt rew rewardt payoff", argument="rewards"),
    Column("cost", "number", "stepcost", hint="cost|expense|penalty|loss|spen[dt]", stands_for="reward"),
    Column(
        "duration",
        "number",
        "dt stepduration sojourntime holdingtime timetaken",
        hint=r"duration|elapsed|sojourn|^(dur|tau|deltat(ime)?)$|(hour|hr|minute|second|day)s$|^(min|sec)s$"
        r"|^time(delta|diff|spent|used|needed|in(?!d)|to|(h|s|ms|min|sec)s?$)"
        r"|(service|repair|process(ing)?|wait(ing)?|cycle|travel|dwell|lead|down|step|transition)time",
        argument="durations",
    ),
    Column(
        "start_time", "number", "startedat beganat begintime timestart tstart", in_games=False, stands_for="duration"
    ),
    Column(
        "end_time",
        "number",
        "endedat finishedat completedat finishtime timeend tend",
        in_games=False,
        stands_for="duration",
    ),
    Column(
        "terminated",
        "flag",
        "terminal termination isterminal isterminated done isdone",
        hint=r"done|^(is)?term|terminal|terminat|absorb|gameover|finished|^(is|episode)?(end|ended|final|last)$",
        argument="terminated",
    ),
    Column("continues", "flag", "notdone notterminal nonterminal notterminated"),
    Column(
        "truncated",
        "flag",
        "truncation istruncated timeout timelimittruncated",
        hint=r"trunc|timeout|timedout|timelimit",
        argument="truncated",
    ),
    Column("start_probability", "number", hint=r"^(start|init).*(prob|dist)", empty="0"),
    Column("legal", "set", "legalaction actionmask", r"mask|legal|(valid|avail|allowed).*act", False, "legal"),
    Column("adversary_legal", "set", in_games=False, argument="adversary_legal"),
    Column("episode", "label", "episodeid epsid ep trajectory trajectoryid", in_games=False),
    Column("step", "label", "t timestep", in_games=False),
]
BY_NAME = {column.name: column for column in COLUMNS}
GAME_COLUMNS = [column.name for column in COLUMNS if column.in_games]
STAND_INS = {column.name: column.stands_for for column in COLUMNS if column.stands_for}

_BOOKKEEPING = re.compile(r"|unnamed\d*|x|t|i|id|index|row|(time)?step|time(stamp)?|episode|seed|run|note|comment")
MISSING = frozenset(["", "NA", "<NA>", "N/A", "n/a", "#N/A", "nan", "NaN", "None", "null", "NULL"])
"""How R, pandas, NumPy, spreadsheets and databases write that a cell has no value."""

# A spreadsheet writes its booleans in the user's language.
_TRUE = "true t yes y wahr vrai verdadero verdadeiro vero waar sant prawda"
_FALSE = "false f no n falsch faux falso onwaar falskt fa\u0142sz"
_OVER = "done last end ended terminal terminated finished win won loss lose lost draw tie"
_RUNNING = "running ongoing playing active continue first mid"
_FLAGS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(["", *_FALSE.split()], False)
_STATUSES = dict.fromkeys(_OVER.split(), True) | dict.fromkeys(_RUNNING.split(), False)


def spelling(title: object) -> str:
    """A column's title without its case, punctuation or unit."""
    text = re.sub(r"^(s|state)['\u2019\u2032]$", "sp", str(title).strip().lower())
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", text)


_MEANINGS = {word: column.name for column in COLUMNS for word in [spelling(column.name), *column.synonyms.split()]}
_MEANINGS = {word + "s": name for word, name in _MEANINGS.items() if len(word) > 2} | _MEANINGS


def meaning(title: object, renaming: Renaming) -> str | None:
    """What the column of this title holds, by `renaming` or else by the usual names."""
    return renaming[title] if title in renaming else _MEANINGS.get(spelling(title))


def means_done(title: object) -> bool:
    """Whether this is Gym's word, which many libraries use for a termination and a truncation alike."""
    return "done" in spelling(title)


def is_bookkeeping(title: object) -> bool:
    return bool(_BOOKKEEPING.fullmatch(spelling(title)))


def checked_renaming(renaming: Renaming | None) -> Renaming:
    if renaming is not None and not isinstance(renaming, Mapping):
        raise TypeError(f"columns must map titles to what they hold, such as {{'pos': 'state'}}, not be {renaming!r}")
    for title, name in (renaming or {}).items():
        if name is not None and name not in BY_NAME:
            advice = f"write {{{name!r}: {title!r}}}" if title in BY_NAME else f"it can hold {', '.join(BY_NAME)}"
            raise ValueError(f"columns: the column {title!r} cannot hold {name!r}; {advice}")
    return renaming or {}


def how_to_name(title: object, name: str | None) -> str:
    """The option that says what a column holds, in Python and on the command line."""
    return f"columns={{{title!r}: {name!r}}} (--column '{title}={name or ''}')"


def positions(titles: Sequence[Any], renaming: Renaming, wanted: Collection[str]) -> dict[str, int]:
    """Where each of the `wanted` columns is, if it is there."""
    found = {}
    meanings = [meaning(title, renaming) for title in titles]
    for name in wanted:
        places = [place for place, held in enumerate(meanings) if held == name]
        named = [place for place in places if titles[place] in renaming]
        if name in STAND_INS and STAND_INS[name] in meanings and not named:
            continue
        places = named or [place for place in places if not means_done(titles[place])] or places
        if len(places) > 1:
            raise ValueError(
                f"there are {len(places)} columns for the {name}, {titles[places[0]]!r} and {titles[places[1]]!r}; "
                f"remove the one that is something else, or set it aside with {how_to_name('TITLE', None)}"
            )
        if places:
            found[name] = places[0]
    return found


def suspected(title: object, absent: Collection[str], cells: Callable[[], Iterable[Any]]) -> str | None:
    """The `absent` column that this unknown one may be, going by its title or its distinct `cells`."""
    if is_bookkeeping(title) or meaning(title, {}):
        return None
    word = spelling(title)
    if "terminated" in absent and re.search(r"^no[nt]|discount|alive|continu|^masks?$", word) and _are_flags(cells()):
        return "continues"
    for name in absent:
        column = BY_NAME[name]
        is_close = name not in ("episode", "step", "continues") and difflib.get_close_matches(
            word, [spelling(name)], 1, 0.8
        )
        if is_close or (column.hint and re.search(column.hint, word)):
            return name
    return "terminated" if "terminated" in absent and _are_flags(cells()) else None


def refuse_legal(titles: Iterable[object]) -> None:
    """For the columns that a game's table leaves unread."""
    for title in titles:
        if meaning(title, {}) == "legal" or spelling(title) in ("islegal", "illegal", "valid", "allowed", "feasible"):
            raise ValueError(
                f"the column {title!r} seems to say which actions are legal, but in a game's table an illegal action "
                f"has no rows; remove those, and then drop the column or give {how_to_name(title, None)}"
            )


def _are_flags(cells: Iterable[Any]) -> bool:
    any_true = False
    for value in (end_flag(cell) for cell in cells if str(cell).strip() not in MISSING):
        if value is None:
            return False
        any_true |= value
    return any_true


def flag(cell: Any) -> bool | None:
    """A cell as true or false, or `None` if it is neither. An empty one is false."""
    text = "" if cell is None else str(cell).strip().lower()
    try:
        return _FLAGS[text] if text in _FLAGS else {0.0: False, 1.0: True}.get(float(text.replace(",", ".")))
    except ValueError:
        return None


def end_flag(cell: Any) -> bool | None:
    """As `flag`, for whether an episode is over, which may also be told by a word such as `running` or `won`."""
    return _STATUSES.get(str(cell).strip().lower(), flag(cell))
