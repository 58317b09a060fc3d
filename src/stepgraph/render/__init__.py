"""Plans as text, diagrams and pages."""
