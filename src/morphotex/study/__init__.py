"""How a recipe is judged: tasks, cross-validation, search, intervals, the audit and the gate."""
