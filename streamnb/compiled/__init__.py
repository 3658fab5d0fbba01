"""What compiled loops are written with: numba's decorators, array types and vector maths."""
