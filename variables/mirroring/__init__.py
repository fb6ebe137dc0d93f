"""The fewest bundles with which some plans still get to their ends.

``needs`` says what each plan asks of a mirror, ``listings`` what keeps a channel whole, and
``smallest`` minimises over both.
"""
