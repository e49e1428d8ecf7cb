"""Anomaly detection. Start at `detector`, which says how the other files fit together."""
