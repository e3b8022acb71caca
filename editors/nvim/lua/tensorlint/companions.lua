--- Choosing a file that goes with the current buffer's model: its real inputs, or its reference.
local server = require("tensorlint.server")
local show = require("tensorlint.show")

local M = {}

local NONE = "none"

---@class tensorlint.Companion
---@field choice "real_inputs"|"references" Where in the server's choices it is kept.
---@field patterns string[] The files to offer.
---@field prompt string

---@type tensorlint.Companion
M.INPUTS = { choice = "real_inputs", patterns = { "*.np[yz]" }, prompt = "The inputs to spot-check this model on" }

---@type tensorlint.Companion
M.REFERENCE = {
  choice = "references",
  patterns = { "*.pt2", "*.onnx", "*.onnxtxt", "*.xml", "*.mlpackage", "*.mil", "*.export.txt", "*.relax.py" },
  prompt = "The model that this one should compute the same as",
}

--- The files beside the model, and one folder down.
---@param patterns string[]
---@return string[]
local function offers(patterns)
  local own, names = vim.fn.expand("%:p"), {}
  local folder = vim.fn.escape(vim.fs.dirname((own:gsub("^model%-view://", ""))), ",")
  for _, below in ipairs({ "", "*/" }) do
    for _, pattern in ipairs(patterns) do
      for _, file in ipairs(vim.fn.globpath(folder, below .. pattern, true, true)) do
        if file ~= own then
          table.insert(names, vim.fn.fnamemodify(file, ":."))
        end
      end
    end
  end
  return vim.list_extend(names, { NONE })
end

--- Uses the file that `words` name, or with none, asks for one.
---@param kind tensorlint.Companion
---@param words string[]
---@param on_chosen? fun() Called unless the choice is to have none.
function M.choose(kind, words, on_chosen)
  local model = vim.uri_from_bufnr(0)
  ---@param name string?
  local function use(name)
    if not name then
      return
    end
    local file = name == NONE and "" or vim.fs.normalize(vim.fn.fnamemodify(name, ":p"))
    if file ~= "" and not vim.uv.fs_stat(file) then
      return show.message(("there is no file %s"):format(name))
    end
    server.choices[kind.choice][model] = file
    server.send_choices()
    if on_chosen and file ~= "" then
      on_chosen()
    end
  end
  if #words > 0 then
    return use(table.concat(words, " "))
  end
  vim.ui.select(offers(kind.patterns), { prompt = kind.prompt }, use)
end

return M
