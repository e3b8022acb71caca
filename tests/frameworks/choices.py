"""Seeded choices of attributes and sizes."""

import random


class Choices(random.Random):
    def ints(self, count, least, most):
        return [self.randint(least, most) for _ in range(count)]

    def flag(self):
        return self.random() < 0.5
