"""Reading ranks from cached ladders, and keeping groups and totals in step with the runs."""
