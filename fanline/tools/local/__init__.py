"""The local stack: real servers on loopback, for `fanline up`, tests and benchmarks."""
