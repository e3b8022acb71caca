; extends

; A string that holds `(inputs) => (outputs)` and then a body. An f-string's pieces are no whole model.
((string
  (string_start) @_start
  (string_content) @injection.content)
  (#not-lua-match? @_start "[fFtT]")
  (#lua-match? @injection.content "%)%s*=>%s*%(.*{")
  (#set! injection.language "onnx")
  (#set! injection.include-children))
