"""Image files. Each format's module has `read` and `data_files`, and `write` if we write that format."""
