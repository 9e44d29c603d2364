"""MRML only: nothing here touches a widget."""
