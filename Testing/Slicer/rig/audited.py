"""The Qt, CTK and Slicer members that the module may use. The rig refuses any other.

Before adding one, find it in Slicer 5.10 and 5.12. A member of a CTK or MRML widget must be a Q_PROPERTY,
a slot, a signal or Q_INVOKABLE in its header. A member of a Qt class must be in both Qt 5.15 and Qt 6, and
be one of those or have a wrapper in PythonQt's generated code.
"""

MEMBERS = {
    "Qt": "AlignCenter ApplicationShortcut PlainText TextSelectableByMouse",
    "QObject": "blockSignals inherits",
    "QProcess": "NotRunning readAllStandardError readAllStandardOutput setWorkingDirectory start state "
    "waitForFinished",
    "QIODevice": "errorString",
    "QByteArray": "data",
    "QSettings": "setValue value",
    "QSize": "height",
    "QSizePolicy": "Minimum Preferred",
    "QPoint": "y",
    "QRect": "height",
    "QRegion": "boundingRect",
    "QAbstractScrollArea": "horizontalScrollBar",
    "QScrollArea": "ensureWidgetVisible",
    "QTimer": "active setInterval setSingleShot singleShot start stop timeout",
    "QFont": "setBold",
    "QFontMetrics": "height horizontalAdvance",
    "QLayout": "addWidget setContentsMargins",
    "QBoxLayout": "addStretch setStretch",
    "QFormLayout": "addRow",
    "QWidget": "enabled font height layout mapToGlobal minimumHeight minimumWidth parentWidget resize "
    "setFixedHeight setFocus setSizePolicy sizeHint toolTip visible visibleRegion windowTitle",
    "QFrame": "frameWidth",
    "QAbstractButton": "checkable checked click clicked text",
    "QComboBox": "AdjustToMinimumContentsLengthWithIcon activated addItems clear count currentIndex "
    "currentText editable itemText sizeAdjustPolicy",
    "QFileDialog": "getExistingDirectory getSaveFileName",
    "QLabel": "text textFormat textInteractionFlags wordWrap",
    "QLineEdit": "placeholderText text",
    "QKeySequence": "toString",
    "QShortcut": "activated autoRepeat context key",
    "QProgressBar": "setRange value",
    "QAbstractItemView": "NoEditTriggers PositionAtTop SelectRows SingleSelection editTriggers "
    "selectionBehavior selectionMode",
    "QHeaderView": "Interactive Stretch highlightSections minimumSectionSize setSectionResizeMode",
    "QTableView": "clearSpans horizontalHeader setColumnWidth setRowHeight setSpan showGrid verticalHeader",
    "QTableWidget": "cellClicked columnCount item rowCount scrollToItem setHorizontalHeaderItem setItem",
    "QTableWidgetItem": "setFont setTextAlignment setToolTip",
    "ctkCollapsibleButton": "collapsed collapsedHeight",
    "ctkSliderWidget": "decimals maximum singleStep suffix value valueChanged",
    "qMRMLNodeComboBox": "addEnabled currentNode nodeActivated nodeTypes noneDisplay noneEnabled "
    "removeEnabled setCurrentNodeID setMRMLScene showChildNodeTypes",
    "qMRMLPlotView": "chart setMRMLPlotViewNode setMRMLScene",
    "qSlicerAbstractModuleWidget": "isEntered",
}

QT_CLASSES = (
    "QAbstractItemView QCheckBox QComboBox QDialog QFileDialog QFont QFontMetrics QFormLayout QHBoxLayout "
    "QHeaderView QKeySequence QLabel QLineEdit QPoint QProcess QProgressBar QPushButton QSettings "
    "QShortcut QSizePolicy QTableWidget QTableWidgetItem QTimer QVBoxLayout QWidget Qt"
)

# The scene library's slicer.util is newer than that of Slicer 5.10.
UTIL = (
    "NodeModify VTKObservationMixin arrayFromMarkupsCurvePoints arrayFromVTKMatrix arrayFromVolume "
    "arrayFromVolumeModified confirmOkCancelDisplay getModuleWidget selectModule "
    "updateMarkupsControlPointsFromArray vtkMatrixFromArray"
)
