"""Matching rules, scores and intervals, on NumPy and Shapely alone. See docs/evaluate.md."""

from curvebench.common.annotations import Detection, Word
from curvebench.protocols.evaluator import PROTOCOLS, Evaluator, evaluate
from curvebench.protocols.scores import Score

__all__ = ["PROTOCOLS", "Detection", "Evaluator", "Score", "Word", "evaluate"]
