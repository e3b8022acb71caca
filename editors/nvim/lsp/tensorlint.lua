---@type vim.lsp.Config
return {
  cmd = { "tensorlint", "server" },
  filetypes = { "onnx", "mil", "torchexport", "python", "cpp", "cuda", "xml", "json", "text", "log" },
  settings = { tensorlint = { hints = { shortNames = true } } },
  -- Have diagnostics pushed: Neovim 0.11 pulls only after an edit, and would miss spot-checks and changed settings.
  before_init = function(params)
    params.capabilities.textDocument.diagnostic = nil
  end,
  handlers = {
    ["tensorlint/export"] = function(_, params)
      require("tensorlint.exports").found(params)
    end,
  },
  -- One server takes every file: it finds each one's tensorlint.toml by itself.
  root_dir = function(buffer, start)
    if require("tensorlint.server").admits(buffer) then
      start(nil)
    end
  end,
}
