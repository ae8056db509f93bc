"""Compiled kernels. They trust their input: call them only through code that checks it."""
