"""Zero times infinity.

Every sweep first multiplies plainly. If its result holds nan, it runs again with more care:
`nudge` finds the zeros that would still be zero after a small change of the variables, and
`careful` lets only those win against an infinity or a nan.
"""

__all__: list[str] = []
