"""The plan that users hold: its content, and the ways to save, show and schedule it."""

from stepgraph.graph.plans import PlanData


class Plan(PlanData):
    """Which steps belong to a goal, which must wait for which, and why."""
