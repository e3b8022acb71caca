--- Wires the plugin together. Every feature lives in the server; this finds it, starts it and shows things.
local M = {}

---@class tensorlint.Options
---@field path? string The program, if it is not `tensorlint` on PATH.
---@field settings? table<string, any> The server's settings.
---@field inlay_hints? boolean Turn inlay hints on in graph files.
---@field other_languages? boolean Also check Python and C++ strings, and other frameworks' files.
---@field treesitter? boolean Build the parser, and highlight with it.

---@type tensorlint.Options
M.options = { inlay_hints = true, other_languages = true, treesitter = true }

local MODELS = "*.[oO][nN][nN][xX]"
local READ_ONLY_MODELS = { "*.mlmodel", "*.mlpackage", "*.mlpackage/", "*.pt2", "model-view://*" }

local function listen()
  local group = vim.api.nvim_create_augroup("tensorlint", {})
  --- Modules load only when an event needs them.
  ---@param events string|string[]
  ---@param pattern string|string[]
  ---@param module string
  ---@param handler string
  local function on(events, pattern, module, handler)
    vim.api.nvim_create_autocmd(events, {
      group = group,
      pattern = pattern,
      nested = true,
      callback = function(event)
        require("tensorlint." .. module)[handler](event)
      end,
    })
  end
  on("BufReadCmd", MODELS, "models", "read")
  on("BufWriteCmd", MODELS, "models", "write_other")
  on({ "FileWriteCmd", "FileAppendCmd" }, MODELS, "models", "refuse_part")
  on({ "BufEnter", "FocusGained", "CursorHold", "TermLeave", "ShellCmdPost" }, MODELS, "models", "reload_if_changed")
  on("BufReadCmd", READ_ONLY_MODELS, "read_only", "read")
  on({ "BufWriteCmd", "FileWriteCmd", "FileAppendCmd" }, READ_ONLY_MODELS, "read_only", "refuse_write")
  on({ "InsertLeave", "TextChanged", "BufWritePost" }, "*", "server", "reconsider")
  on("FileType", "onnx", "server", "tell_of_trouble")
  on("LspAttach", "*", "server", "attached")
end

--- Starts the plugin. It starts by itself from a 'runtimepath' entry; call this to pass options.
---@param options? tensorlint.Options
function M.setup(options)
  vim.g.loaded_tensorlint = true
  M.options = vim.tbl_extend("force", M.options, options or {})
  vim.lsp.config("tensorlint", {
    cmd = M.options.path and { vim.fs.normalize(M.options.path), "server" },
    settings = M.options.settings and { tensorlint = M.options.settings },
  })
  vim.filetype.add({
    extension = { onnxtxt = "onnx", onnxtext = "onnx", ONNXTXT = "onnx", ONNXTEXT = "onnx", mil = "mil" },
    -- Neovim gives a log no type, and so no server. Any other plugin's choice goes first.
    pattern = { [".*%.log"] = { "log", { priority = -math.huge } } },
  })
  listen()
  require("tensorlint.parser").announce()
  vim.api.nvim_create_user_command("Tensorlint", function(call)
    require("tensorlint.commands").execute(call.fargs)
  end, {
    nargs = "+",
    desc = "Run the graph, choose targets, bind dims, or manage the server",
    complete = function(lead, line)
      return require("tensorlint.commands").complete(lead, line)
    end,
  })
  vim.lsp.enable("tensorlint")
end

--- The targets and sizes chosen through commands, such as `openvino batch=1`, for a status line.
---@return string
function M.status()
  return require("tensorlint.bindings").status()
end

return M
