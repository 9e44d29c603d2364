"""Blinded visual scoring (the paper's Table 2). Nothing in the folder `reading` tells a volume's method."""
