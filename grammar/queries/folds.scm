[
  (header)
  (graph)
  (function)
  (declarations)
  (attributes)
  (tensor_data)
] @fold
