"""What a round of teaching achieved. Importing this costs no PyTorch."""

from pydantic import BaseModel, ConfigDict

REPORT = "teaching.json"
FEWEST = 4
"""Corrections needed before some can be held back and some learned from."""


class Score(BaseModel):
    """One model on some corrections."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    edge_f1: float
    """Of the direct prerequisites among the right steps, averaged over the procedures."""
    edge_errors: int
    """Edges that someone would have to add or remove, in all."""
    step_f1: float | None = None
    """Of picking the right steps, on the corrections in which some were left out."""

    @property
    def overall(self) -> float:
        return self.edge_f1 + (self.step_f1 or 0)


class Lesson(BaseModel):
    """The scores are on corrections that the new model did not learn from."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    taught: int
    held_back: int
    before: Score
    after: Score
    chain: Score
    """A baseline that needs no model: each step waits for the one listed before it."""
    better: bool
    seconds: float

    def summary(self) -> str:
        rows = {"before": self.before, "after": self.after, "a plain chain": self.chain}
        lines = [f"Learned from {self.taught} procedures in {self.seconds:.0f} s. On {self.held_back} held back:"]
        for name, score in rows.items():
            steps = "" if score.step_f1 is None else f"   step F1 {score.step_f1:.3f}"
            lines.append(f"  {name:<14} edge F1 {score.edge_f1:.3f}   wrong or missing {score.edge_errors:>3}{steps}")
        verdict = "better: use it" if self.better else "no better: keep the old one, and correct more plans"
        return "\n".join([*lines, f"The new model is {verdict}."])
