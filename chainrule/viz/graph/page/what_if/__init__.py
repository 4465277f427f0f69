"""What if: the reader changes an input, and the page replays both passes.

programs.py   runs each op's own functions on symbols, and so writes them as plain arithmetic
replay.py     the graph of Values, for `passes.js` to run
readings.py   what each number in the picture and the sentences stands for, for `readings.js`
"""

__all__: list[str] = []
