"""The planner's two workloads: the layer itself, and the table of costs that predicts it."""
