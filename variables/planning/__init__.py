"""Planning many steps ahead, from the same rules that decide one.

``goals`` chooses the best end state, ``timeline`` finds the fewest steps to it, and ``planner``
goes back and forth between them until the goal is one that can be reached.
"""
