"""Takes from sentences: recorded spans are found in the library, and joined. Nothing is invented.

The method follows Arikan, Forsyth and O'Brien (2003), with spans in place of single frames:

1. `candidates`  Each clause retrieves the spans that show it.
2. `stages`      The clauses become stages: what must be played, in order, and for how long.
3. `route`       A Viterbi search picks a span for each stage, joined by `transitions` and `cuts`.
4. `timing`      The time is shared out, and `pieces` loops each gait and posture to its length.
5. `assembly`    The pieces are spliced, and the feet are locked.

`planner` runs these. `report` and `shortfalls` write the notes.
"""
