"""Slicer without the desktop application: its real scene library, and real Qt held to PythonQt's rules."""

import os

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")
