"""PySide6 objects that refuse whatever Slicer's PythonQt refuses.

A property is a value and cannot be called, assignment sets it, an unknown attribute raises, and a
member exists only once it is listed in `audited.py`.
"""

import enum
import inspect
import weakref

import vtk
from PySide6 import QtCore

from .audited import MEMBERS

_wrappers = weakref.WeakValueDictionary()


def _check_audited(real_class, name):
    if not any(name in MEMBERS.get(base.__name__, "").split() for base in real_class.__mro__):
        raise AttributeError(f"{real_class.__name__} has no audited attribute named {name!r}")


def wrap(value):
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, list):
        return tuple(wrap(item) for item in value)
    if not any(base.__module__.startswith("PySide6") for base in type(value).__mro__):
        return value
    return _wrappers.get(id(value)) or Strict(value)


def unwrap(value):
    if isinstance(value, Strict):
        return value.__dict__["real"]
    if isinstance(value, Constant):
        return value.member
    if type(value) in (list, tuple):
        return [unwrap(item) for item in value]
    if value is None or type(value) in (bool, int, float, str) or isinstance(value, vtk.vtkObjectBase):
        return value
    raise TypeError(f"PythonQt cannot pass a {type(value).__name__} to Qt")


class Constant(int):
    """An enum value, which PythonQt presents as an integer."""

    def __new__(cls, member):
        constant = super().__new__(cls, member.value)
        constant.member = member
        return constant

    def __or__(self, other):
        return Constant(self.member | other.member)


def _method(function):
    def call(*arguments):
        result = function(*map(unwrap, arguments))
        return bytes(result) if isinstance(result, memoryview) else wrap(result)

    return call


class _Signal:
    def __init__(self, signal):
        self._signal = signal

    def __call__(self):
        self._signal.emit()

    def connect(self, slot):
        """Pass as many arguments as `slot` has parameters, defaulted ones too."""
        parameters = inspect.signature(slot).parameters.values()
        wanted = None if any(p.kind is p.VAR_POSITIONAL for p in parameters) else len(parameters)

        def relay(*arguments):
            slot(*[wrap(argument) for argument in arguments[:wanted]])

        self._signal.connect(relay)


class Strict:
    def __init__(self, real):
        self.__dict__["real"] = real
        _wrappers[id(real)] = self

    def _is_property(self, name):
        real = unwrap(self)
        return isinstance(real, QtCore.QObject) and real.metaObject().indexOfProperty(name) >= 0

    def __getattribute__(self, name):
        if name.startswith("_"):
            return super().__getattribute__(name)
        real = unwrap(self)
        _check_audited(type(real), name)
        if self._is_property(name):
            return wrap(real.property(name))
        member = getattr(real, name)
        if not isinstance(member, QtCore.SignalInstance):
            return _method(member)
        return _Signal(member[bool] if name == "clicked" else member)

    def __setattr__(self, name, value):
        real = unwrap(self)
        _check_audited(type(real), name)
        if name == "visible" and value and real.parent() is None:
            raise RuntimeError("A widget without a parent would flash up as a window of its own")
        if not self._is_property(name) or not real.setProperty(name, unwrap(value)):
            raise AttributeError(f"{name!r} is no writable property of {type(real).__name__} for {value!r}")


class StrictClass:
    """A class as the modules `qt`, `ctk` and `slicer` offer it: a constructor, statics and unscoped enums."""

    def __init__(self, real_class):
        self._real_class = real_class

    def __call__(self, *arguments):
        return wrap(self._real_class(*map(unwrap, arguments)))

    def __getattr__(self, name):
        _check_audited(self._real_class, name)
        member = getattr(self._real_class, name)
        if name == "singleShot":  # PythonQt has a form of it that takes a Python function
            return lambda milliseconds, slot: member(unwrap(milliseconds), lambda: slot())
        return Constant(member) if isinstance(member, enum.Enum) else _method(member)
