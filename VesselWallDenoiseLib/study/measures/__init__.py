"""What a study measures beyond the panel's measures, and the list of all its outcomes."""
