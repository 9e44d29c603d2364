"""Work from disk to disk: denoise one scan or a whole tree, the demo, and the practice cohort."""
