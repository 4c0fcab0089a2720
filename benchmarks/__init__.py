"""Run with `python .ci/dev.py bench`. docs/benchmarks.md has the method and the figures."""
