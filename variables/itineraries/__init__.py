"""The way with the fewest changes, over channels and over the versions of a platform.

``stops`` has each member's own ways. ``courses`` puts them together under the rules of a scope,
and ``cheapest`` picks one. ``stages`` plans a platform upgrade with that, and ``switches`` the
channel changes of a plan.
"""
