; extends

; A raw string that holds `(inputs) => (outputs)` and then a body.
((raw_string_content) @injection.content
  (#lua-match? @injection.content "%)%s*=>%s*%(.*{")
  (#set! injection.language "onnx"))
