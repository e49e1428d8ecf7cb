"""Neural networks. Start at `network`, which holds the forward and backward passes."""
