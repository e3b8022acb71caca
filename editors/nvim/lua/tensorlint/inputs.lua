--- Choosing the real inputs that the current buffer's model is spot-checked on.
local server = require("tensorlint.server")
local show = require("tensorlint.show")

local M = {}

local NONE = "none"

--- The files of arrays beside the model, and one folder down.
---@return string[]
local function offers()
  local folder = vim.fn.escape(vim.fn.expand("%:p:h"), ",")
  local files =
    vim.list_extend(vim.fn.globpath(folder, "*.np[yz]", true, true), vim.fn.globpath(folder, "*/*.np[yz]", true, true))
  local names = vim.tbl_map(function(file)
    return vim.fn.fnamemodify(file, ":.")
  end, files)
  return vim.list_extend(names, { NONE })
end

---@param model string Its URI.
---@param name string
local function use(model, name)
  local file = name == NONE and "" or vim.fn.fnamemodify(name, ":p")
  if file ~= "" and not vim.uv.fs_stat(file) then
    return show.message(("there is no file %s"):format(name))
  end
  server.choices.real_inputs[model] = file
  server.send_choices()
end

--- Uses the file that `words` name, or with none, asks for one.
---@param words string[]
function M.choose(words)
  local model = vim.uri_from_bufnr(0)
  if #words > 0 then
    return use(model, table.concat(words, " "))
  end
  vim.ui.select(offers(), { prompt = "The inputs to spot-check this model on" }, function(name)
    if name then
      use(model, name)
    end
  end)
end

return M
