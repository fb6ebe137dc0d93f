"""The way with the fewest changes, over channels and over the versions of a platform.

``member_graphs`` has each member's own ways. ``encodings`` puts them together under the rules of a
scope, and ``cheapest`` picks one. ``stages`` plans a platform upgrade with that.
"""
