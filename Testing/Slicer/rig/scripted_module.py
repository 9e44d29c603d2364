"""What the module uses of `slicer.ScriptedLoadableModule`, which the scene library does not ship."""

import unittest


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent
        self.moduleName = type(self).__name__


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.moduleName = type(self).__name__.removesuffix("Widget")
        self.parent = parent
        self.layout = parent.layout()

    def setup(self):
        pass

    def cleanup(self):
        pass

    def onReload(self):
        pass


class ScriptedLoadableModuleTest(unittest.TestCase):
    def runTest(self):
        """As in Slicer, every method with "test" in its name is run."""
        for name in [name for name in dir(self) if "test" in name and callable(getattr(self, name))]:
            self.setUp()
            getattr(self, name)()
            self.tearDown()
