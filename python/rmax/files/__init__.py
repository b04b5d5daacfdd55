"""What is read from files and written to them: tables, and checkpoints.

`formats` opens a file, as lines or as columns. `reading` makes a `Table` of either, for lines through `rows` and
`scanning`. `games` and `logs` give it its meaning, and lines without a header go to `matrices`.
"""
