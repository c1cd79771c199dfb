"""Bots for other programs: over HTTP, over standard input and output, and as ONNX models."""
