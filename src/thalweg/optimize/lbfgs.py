"""What recent steps have shown of the curvature: the memory of L-BFGS."""

from collections.abc import Callable

import numpy as np

from thalweg.rows import Array

MOST_NUMBERS = 2**20  # remembered in steps, unless that is fewer than FEWEST steps
FEWEST = 6
# A guess that is far too soft in one direction must not shrink the rest: they would seem finished.
MOST_SHRINKING = 30


class Secants:
    """The latest steps s (the rows of S) and the changes y (of Y) that they made to the gradient.

    The two loops of L-BFGS are substitutions in R, the triangle of products sᵢ·yⱼ for i no later
    than j (Byrd, Nocedal and Schnabel, 1994). Keeping R⁻¹ turns them into matrix products.
    """

    def __init__(self, size: int, most: int = 40) -> None:
        room = min(max(MOST_NUMBERS // size, FEWEST), most)
        self.S, self.Y = np.empty((room, size)), np.empty((room, size))
        self.inverse = np.zeros((room, room))
        self.count = 0

    def clear(self) -> None:
        self.count = 0

    def add(self, step: Array, change: Array) -> None:
        """Remember a pair, in place of the oldest, scaled so that s·y = 1."""
        bend = float(np.vdot(step, change))
        if not bend > 0:
            return
        slot, held = self.count % len(self.S), min(self.count + 1, len(self.S))
        np.multiply(step.ravel(), bend**-0.5, out=self.S[slot])
        np.multiply(change.ravel(), bend**-0.5, out=self.Y[slot])
        inverse = self.inverse[:held, :held]
        inverse[slot] = inverse[:, slot] = 0
        inverse[:, slot] = -inverse @ (self.S[:held] @ self.Y[slot])
        inverse[slot, slot] = 1
        self.count += 1

    def solve(self, gradient: Array, guess: Callable[[Array], Array]) -> Array:
        """H⁻¹·gradient, for the H that is nearest to a `guess` at H⁻¹ and agrees with each pair."""
        if not self.count:
            return guess(gradient)
        held, shape = min(self.count, len(self.S)), gradient.shape
        S, Y, inverse = self.S[:held], self.Y[:held], self.inverse[:held, :held]
        explained = inverse @ (S @ gradient.ravel())
        step = guess(gradient - (explained @ Y).reshape(shape)).ravel()
        latest = Y[(self.count - 1) % len(S)].reshape(shape)
        if (stiffness := np.vdot(latest, guess(latest))) > 0:
            step /= min(stiffness, MOST_SHRINKING)  # the guess gives the shape, and this the size
        step += (explained - Y @ step) @ inverse @ S
        return step.reshape(shape)
