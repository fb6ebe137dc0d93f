"""The solver in another field: seating guests at two tables.

Run it with ``python examples/seating.py``.
"""

from constraints import AtMost, Conflict, Dependency, Mandatory, NotSatisfiable, Variable, solve

TABLES = ("window", "fireplace")  # everyone prefers the window


def seating(guests, chairs, feuds):
    variables = []
    for guest in guests:
        variables.append(
            Variable(guest, [Mandatory(), Dependency(*(f"{guest} at the {t}" for t in TABLES))])
        )
        for table in TABLES:
            apart = [Conflict(f"{other} at the {table}") for one, other in feuds if one == guest]
            variables.append(Variable(f"{guest} at the {table}", apart))
    for table in TABLES:
        variables.append(
            Variable(f"the {table}", [AtMost(chairs, *(f"{g} at the {table}" for g in guests))])
        )
    return [variable.id for variable in solve(variables) if variable.id not in guests]


if __name__ == "__main__":
    print(seating(["cat", "dog", "hen", "fox"], 2, feuds=[("hen", "fox")]))
    try:
        seating(["cat", "dog", "hen"], 1, feuds=[])
    except NotSatisfiable as error:
        print(error)
