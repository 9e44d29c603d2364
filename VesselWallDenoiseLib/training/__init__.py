"""Train the networks. Needs the `train` extra."""
