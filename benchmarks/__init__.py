"""Benchmarks. Run them with `make bench` and `make quality`."""
