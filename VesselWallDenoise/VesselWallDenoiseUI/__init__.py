"""The Slicer side. Imports run one way: panel, then jobs and scene, then the library."""
