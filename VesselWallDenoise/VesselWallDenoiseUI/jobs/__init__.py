"""Work in PythonSlicer, and the packages that it needs."""
