"""Planning many steps ahead, from the same rules that decide one.

``planner`` takes the best end state, ``step_search`` looks for the fewest steps to it, and what
proves ``unreachable`` becomes a rule for the next end state.
"""
