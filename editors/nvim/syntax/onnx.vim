" For files too large to parse whole at each keystroke, and for machines with no C compiler.
if exists("b:current_syntax")
  finish
endif

syntax match onnxOperator /\<\h[[:alnum:]_.]*\ze\s*[(<]/
syntax match onnxType /\<\%(u\?int\d\+\|b\?float\%(\d\w*\)\?\|double\|bool\|string\|complex\d\+\)\>/
syntax match onnxType /\<\%(seq\|map\|optional\|sparse_tensor\|opaque\)\ze\s*(/
syntax match onnxKey /\<\%(ir_version\|opset_import\|producer_name\|producer_version\|domain\|model_version\|doc_string\|metadata_props\|overload\)\ze\s*:/
syntax match onnxNumber /-\?\<\d\+\%(\.\d*\)\?\%([eE][-+]\?\d\+\)\?/
syntax region onnxString start=/"/ skip=/\\./ end=/"/ oneline
syntax match onnxComment /\%(#\|\/\/\).*/ contains=@Spell
syntax sync minlines=1 maxlines=1

highlight default link onnxOperator Function
highlight default link onnxType Type
highlight default link onnxKey Keyword
highlight default link onnxNumber Number
highlight default link onnxString String
highlight default link onnxComment Comment

let b:current_syntax = "onnx"
