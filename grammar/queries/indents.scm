[
  (header)
  (parameters)
  (declarations)
  (body)
  (attributes)
  (inputs)
  (list)
  (dictionary)
] @indent.begin

[")" "]" "}" ">"] @indent.branch @indent.end

[(comment) (string) (tensor_data)] @indent.auto
