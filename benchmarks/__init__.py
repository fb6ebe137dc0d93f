"""Benchmarks. Run them with ``make bench``; docs/performance.md describes the method."""
