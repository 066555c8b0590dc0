"""Eigenvectors of a small symmetric matrix. LAPACK's last bits depend on its number of threads."""

import math

import numpy as np

from ..runtime.arrays import Doubles
from ..runtime.jit import inline, kernel

_SWEEPS = 30  # It converges in about ten.


@inline
def _rotate_rows(matrix: Doubles, p: int, q: int, cosine: float, sine: float) -> None:
    first, second = matrix[p], matrix[q]
    for i in range(len(first)):
        a, b = first[i], second[i]
        first[i], second[i] = cosine * a - sine * b, sine * a + cosine * b


@kernel
def diagonalise(matrix: Doubles) -> Doubles:
    """Make `matrix` diagonal by Jacobi's rotations, and return the eigenvectors as rows."""
    size = len(matrix)
    vectors = np.zeros((size, size))
    negligible = 0.0
    for i in range(size):
        vectors[i, i] = 1.0
        negligible = max(negligible, 1e-13 * abs(matrix[i, i]))
    for _ in range(_SWEEPS):
        for p in range(size):
            for q in range(p + 1, size):
                pp, pq, qq = matrix[p, p], matrix[p, q], matrix[q, q]
                if abs(pq) <= negligible:
                    continue
                ratio = (qq - pp) / (2 * pq)
                tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.hypot(ratio, 1.0))
                cosine = 1 / math.hypot(tangent, 1.0)
                _rotate_rows(vectors, p, q, cosine, tangent * cosine)
                _rotate_rows(matrix, p, q, cosine, tangent * cosine)
                matrix[p, p], matrix[q, q] = pp - tangent * pq, qq + tangent * pq
                matrix[p, q] = matrix[q, p] = 0.0
                for i in range(size):
                    matrix[i, p], matrix[i, q] = matrix[p, i], matrix[q, i]
    return vectors
