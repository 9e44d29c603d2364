"""The wall of an artery in one cross-section."""
