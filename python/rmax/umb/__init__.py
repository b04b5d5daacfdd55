"""Models in UMB, the unified Markov binary format of Storm and PRISM, and the questions that Storm asks of them.

`archive` reads the arrays, `labels` names the states and actions, and `question` makes the game. `until_goal` gives an
expected reward Storm's meaning, by the searches of `graph`.
"""
