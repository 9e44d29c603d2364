"""How far to trust a denoised scan, with no reference: its noise, what survives it, and what it makes."""
