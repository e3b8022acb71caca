"""The steps from which random graphs are made, one module per family of ops.

A recipe writes only forms that the specification allows. It leaves out those in which ONNX Runtime is known to
depart from the specification, and says so where it does.
"""

from recipes import arithmetic, control, layout, learned, network, sizes
from recipes.registry import RECIPES

__all__ = ["RECIPES", "arithmetic", "control", "layout", "learned", "network", "sizes"]
