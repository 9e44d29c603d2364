"""Run a model on a scan."""
