"""Bots for programs with no Python: as ONNX models, and as JavaScript packages."""
