--- A Python module and its export: showing the hints, choosing another export, and going from one to the other.
local server = require("tensorlint.server")
local show = require("tensorlint.show")

local M = {}

local NEWEST, NONE = "newest", "none"

--- The result of `tensorlint/exports`.
---@class tensorlint.Exports
---@field all string[]
---@field node lsp.Location|vim.NIL|nil

--- Hints are one switch for all of a buffer's servers, so in Python it is turned on only once there is an export.
---@param params { uri: string, model: string|vim.NIL|nil }
function M.found(params)
  local buffer = vim.uri_to_bufnr(params.uri)
  local is_wanted = type(params.model) == "string" and require("tensorlint").options.inlay_hints
  if is_wanted and vim.api.nvim_buf_is_loaded(buffer) and not vim.b[buffer].tensorlint_has_export then
    vim.b[buffer].tensorlint_has_export = true
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end
end

--- Shows the export that `words` name, or with none, asks for one.
---@param words string[]
function M.choose(words)
  local module = vim.uri_from_bufnr(0)
  ---@param name string?
  local function use(name)
    if name == NEWEST or name == NONE then
      server.choices.exports[module] = name == NONE and "" or nil
    elseif name and vim.uv.fs_stat(vim.fs.normalize(name)) then
      server.choices.exports[module] = vim.fs.normalize(vim.fn.fnamemodify(name, ":p"))
    elseif name then
      return show.message(("there is no file %s"):format(name))
    end
    server.send_choices()
  end
  if #words > 0 then
    return use(table.concat(words, " "))
  end
  ---@param found tensorlint.Exports
  server.ask("tensorlint/exports", vim.deepcopy, function(found)
    local offers = vim.list_extend({ NEWEST }, found.all)
    vim.ui.select(vim.list_extend(offers, { NONE }), { prompt = "The export that this file shows" }, use)
  end)
end

---@param location lsp.Location|vim.NIL|nil
---@param lack string What to say if there is none.
local function go_to(location, lack)
  local client = server.client(0)
  if type(location) ~= "table" or not client then
    return show.message(lack)
  end
  -- A binary model has its lines only once it is loaded.
  vim.fn.bufload(vim.uri_to_bufnr(location.uri))
  vim.lsp.util.show_document(
    location --[[@as lsp.Location]],
    client.offset_encoding,
    { reuse_win = true, focus = true }
  )
end

function M.go_to_node()
  ---@param found tensorlint.Exports
  server.ask("tensorlint/exports", vim.deepcopy, function(found)
    go_to(found.node, "no node is known to come from this line")
  end)
end

function M.go_to_source()
  server.ask("textDocument/declaration", vim.deepcopy, function(location)
    go_to(location, "no Python line of this project is known for this node")
  end)
end

return M
