- id: tensorlint
  name: tensorlint check
  description: Finds shape, dtype and value faults in ONNX models, and in ONNX text inside Python and C++.
  entry: tensorlint check --changed-files
  language: python
  files: (?i)\.(onnx|onnxtxt|onnxtext|py|cc|cpp|cxx|h|hpp)$
  require_serial: true

- id: tensorlint-fmt
  name: tensorlint fmt
  description: Lays ONNX text out in the standard way.
  entry: tensorlint fmt --changed-files
  language: python
  files: (?i)\.(onnxtxt|onnxtext)$
  require_serial: true
