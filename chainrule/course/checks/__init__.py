"""A file for each notebook, with a function for each exercise: 3.2 is `notebook_03.exercise_2`.

Each takes an `Answer` for every name in the exercise's cell. It raises `Wrong` with a hint, or
returns a sentence on what the right answer shows. These files give the answers away.
"""

__all__: list[str] = []
