"""Sources of result lists, and the planner that runs any of them side by side."""
