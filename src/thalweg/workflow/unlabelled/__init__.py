"""Groups, components and anomalies of a table."""
