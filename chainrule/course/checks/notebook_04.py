"""Logic and parity."""

from collections.abc import Callable

from ...nn import logic
from ...nn.theory.logic.truth_tables import TruthTable
from ..student_answer import Answer, require


def _computes(answer: Answer, inputs: int, rule: Callable[[int], bool], hint: str) -> logic.Circuit:
    """The student's circuit, if it follows a `rule` about the number of inputs that are on."""
    circuit = answer.instance_of(logic.Circuit, "a `logic.Circuit`")
    require(circuit.nin == inputs, f"`{answer.name}` should have {inputs} inputs.")
    table = logic.truth_table(circuit)
    for row, output in zip(table.rows, table.outputs, strict=True):
        require(output == rule(sum(row)), f"`{answer.name}` gives {output} for {row}. {hint}")
    return circuit


def exercise_1(at_least_two: Answer, exactly_two: Answer) -> str:
    hint = "With weights of 1 the sum counts the inputs, and a unit fires at its threshold."
    one = _computes(at_least_two, 5, lambda on: on >= 2, hint)
    require(one.units == 1, "`at_least_two` works, but one unit is enough.")
    hint = '"Exactly 2" is "at least 2", and not "at least 3".'
    three = _computes(exactly_two, 5, lambda on: on == 2, hint)
    require(three.units <= 3, f"`exactly_two` works, but it has {three.units} units. Use three.")
    return "Two thresholds make a band. The next notebook builds a pulse in the same way."


def exercise_2(primes: Answer, literals_saved: Answer) -> str:
    table = primes.instance_of(TruthTable, "a table from `logic.truth_table`")
    require(len(table.names) == 4, "A decimal digit takes four bits.")
    require(1 not in table.minterms, "1 is not a prime.")
    require(table.minterms == [2, 3, 5, 7], "The minterms are the primes from 0 to 9, and no more.")
    require(table.dont_cares == list(range(10, 16)), "Give the rows 10 to 15 as `dont_cares`.")
    literals_saved.equals(
        2,
        "Count the letters in `.formula(minimise=True)`, with and without the `dont_cares`.",
        (0, "There are as many terms as before. Count the letters in them."),
        (4, "That is how many are left. How many were there without the `dont_cares`?"),
        (1, "That is the saving in one term. Add up over the terms."),
    )
    return "A row that never occurs may join any group, so both groups double in size."


def exercise_3(hidden_units_of_dnf: Answer, threshold_units: Answer) -> str:
    hidden_units_of_dnf.equals(
        10,
        "Each AND names a smallest set of inputs that wins the vote. How many such sets are there?",
        (16, "That is one AND for each minterm. Group them first."),
        (11, "Leave out the OR: it is the output, and not hidden."),
    )
    threshold_units.equals(1, "Look back at the gates: which threshold gives a majority of 5?")
    return "An AND cannot count, so it takes one for each winning trio. A threshold unit can."


def exercise_4(parity: Answer, units: Answer, layers: Answer) -> str:
    hint = "Each input should go into just one XOR, and so should each XOR's result."
    circuit = _computes(parity, 8, lambda on: on % 2 == 1, hint)
    require(circuit.units <= 14, "`parity` works, but has spare units. Use `logic.XOR(skip=True)`.")
    require(circuit.depth <= 6, "`parity` works, but it is a chain. A tree has fewer layers.")
    units.equals(circuit.units, "Count the XORs, and the units in each.", (21, "Each XOR has two."))
    layers.equals(
        circuit.depth, "Count the units on the longest path.", (3, "Each XOR is two deep.")
    )
    return "2(N − 1) units in 2·log₂ N layers, where the DNF has 128 hidden units."


def exercise_5(bias: Answer, convex: Answer) -> str:
    threshold = -bias.number()
    require(threshold > 0, "With that bias the unit always fires. The bias is minus the threshold.")
    require(3 < threshold <= 4, "The unit should fire when 4 sides agree, and not when 3 do.")
    convex.chooses("no", {"yes": "Draw it. Does the line between two of its tips stay inside?"})
    return "It is a star. One hidden layer can make shapes that are not convex."
