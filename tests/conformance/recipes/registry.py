"""The table of recipes."""

from collections.abc import Callable
from dataclasses import dataclass

from builder import Builder

Steps = Callable[[Builder, str], object]


@dataclass(frozen=True)
class Recipe:
    name: str
    weight: float
    steps: Steps

    def __call__(self, builder: Builder) -> object:
        return self.steps(builder, self.name)


RECIPES: list[Recipe] = []


def recipe(names: str, weight: float = 1) -> Callable[[Steps], Steps]:
    """Register a function under each of the space-separated names, which share the weight."""

    def register(steps: Steps) -> Steps:
        RECIPES.extend(Recipe(name, weight / len(names.split()), steps) for name in names.split())
        return steps

    return register
