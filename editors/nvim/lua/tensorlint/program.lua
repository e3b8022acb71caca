--- Finding and running the tensorlint program.
local M = {}

--- The program's name as configured. The server's `cmd` is the one place that holds it.
---@return string
local function configured()
  local command = vim.lsp.config.tensorlint.cmd
  return type(command) == "table" and command[1] or "tensorlint"
end

--- The program's path, or nil and advice for the user.
---@return string? path
---@return string? trouble
function M.find()
  local path = vim.fn.exepath(configured())
  if path ~= "" then
    return path
  end
  local advice = "Install it (:help tensorlint-install), or give its `path` to require('tensorlint').setup()."
  return nil, ("cannot find the program `%s`. %s"):format(configured(), advice)
end

--- Runs the program to its end.
---@param words string[]
---@param input? string[] Lines for its standard input.
---@return string? output Nil if it failed.
---@return string message Why it failed, or its warnings.
function M.run(words, input)
  local path, trouble = M.find()
  if not path then
    return nil, assert(trouble)
  end
  local stdin = input and table.concat(input, "\n") .. "\n"
  local result = vim.system({ path, unpack(words) }, { stdin = stdin }):wait()
  local message = vim.trim(result.stderr or ""):gsub("^error: ", "")
  if result.code == 0 and result.signal == 0 then
    return result.stdout, message
  end
  return nil, message ~= "" and message or ("it ended with status %d, signal %d"):format(result.code, result.signal)
end

return M
