"""Turning rules into machine code. Only this folder uses the internals of Numba and LLVM."""
