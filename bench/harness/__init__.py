"""What the benchmarks share: running and measuring programs, and comparing their figures."""
