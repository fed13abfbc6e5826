"""From a user's rows to items, with their targets and arguments.

`items` reads and validates a table, with `sentence_pairs` for whole sentences and `marks` for marked words.
`parsing` parses each item once per candidate. `targets.TARGET_RULES` and `arguments.ARGUMENT_RULES` select the target
and its argument, and `expressions` returns them as tables.
"""
