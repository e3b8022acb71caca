---@type vim.lsp.Config
return {
  cmd = { "tensorlint", "server" },
  filetypes = { "onnx", "mil", "python", "cpp", "cuda", "xml", "json", "text" },
  -- One server takes every file: it finds each one's tensorlint.toml by itself.
  root_dir = function(buffer, start)
    if require("tensorlint.server").admits(buffer) then
      start(nil)
    end
  end,
}
