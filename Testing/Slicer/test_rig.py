"""The rig must refuse what real Slicer refuses, or passing on it would mean nothing."""

from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("qt.QLabel('a').text()", TypeError),
        ("qt.QComboBox().count()", TypeError),
        ("qt.QLabel().myData = 1", AttributeError),
        ("qt.QComboBox().count = 1", AttributeError),
        ("qt.QLabel().text = Path('a')", TypeError),
        ("qt.QProgressBar().value = np.int64(1)", TypeError),
        ("qt.QProcess.ProcessState.NotRunning", AttributeError),
        ("ctk.ctkCollapsibleButton().setCollapsed(True)", AttributeError),
        ("ctk.ctkSliderWidget().setRange(0, 1)", AttributeError),
        ("slicer.qMRMLNodeComboBox().setNoneEnabled(True)", AttributeError),
        ("slicer.app.temporaryPath()", TypeError),
    ],
)
def test_it_refuses(application, statement, error):
    names = {name: __import__(name) for name in ("qt", "ctk", "slicer")}
    with pytest.raises(error):
        exec(statement, {"Path": Path, "np": np, **names})


def test_assignment_reaches_the_widget_and_a_signal_overwrites_a_default(application):
    import qt

    button, received = qt.QPushButton("a"), []
    button.clicked.connect(lambda value="default": received.append(value))
    button.click()
    button.enabled = False
    button.click()
    assert received == [False]
