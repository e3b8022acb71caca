--- `:checkhealth tensorlint`.
local parser = require("tensorlint.parser")
local program = require("tensorlint.program")
local server = require("tensorlint.server")

local M = {}

local function check_program()
  local version, trouble = program.run({ "--version" })
  if version then
    vim.health.ok(("%s at %s"):format(vim.trim(version), program.find()))
  else
    vim.health.error(trouble)
  end
  local client = server.client()
  if client then
    vim.health.ok(("the server is running, for %d buffer(s)"):format(vim.tbl_count(client.attached_buffers)))
  else
    vim.health.info("the server is not running; it starts with the first graph file")
  end
end

local function check_parser()
  if not require("tensorlint").options.treesitter then
    return vim.health.info("tree-sitter is turned off")
  end
  local is_loaded = false
  parser.when_loaded(function()
    is_loaded = true
  end)
  vim.wait(30000, function()
    return is_loaded or parser.trouble ~= nil
  end)
  if not is_loaded then
    local advice = "Plain syntax highlighting is used instead."
    return vim.health.warn("no tree-sitter parser: " .. (parser.trouble or "it is still being built"), advice)
  end
  vim.health.ok("the tree-sitter parser is loaded")
  for _, host in ipairs({ "python", "cpp" }) do
    if not vim.treesitter.language.add(host) then
      vim.health.info(("without the %s parser, ONNX text in its strings is checked but not coloured"):format(host))
    end
  end
end

function M.check()
  vim.health.start("tensorlint")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("Neovim 0.11 or later is needed")
  end
  check_program()
  check_parser()
end

return M
