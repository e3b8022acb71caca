--- Keeping an edit of a binary model safe while another program may overwrite the file.
local program = require("tensorlint.program")

local M = {}

--- The copy that is being made, or was made, of each revision that has unsaved edits.
---@type table<string, vim.SystemObj>
local copies = {}

--- Has the model copied in the background, so that an edit keeps its weights whatever happens to the file.
---@param path string
---@param revision string
function M.keep_copy(path, revision)
  local tensorlint = not copies[revision] and program.find()
  if tensorlint then
    copies[revision] = vim.system({ tensorlint, "revision", "keep", "--", path, revision })
  end
end

---@param revision string
function M.await_copy(revision)
  if copies[revision] then
    copies[revision]:wait()
  end
end

---@param path string
---@param revision string
function M.release_copy(path, revision)
  if copies[revision] then
    M.await_copy(revision)
    copies[revision] = nil
    program.run({ "revision", "release", "--", path, revision })
  end
end

--- Whether the model at `path` is as it was at `revision`.
---@param path string
---@param revision string
---@return boolean
function M.is_current(path, revision)
  local output = program.run({ "revision", "status", "--", path, revision })
  return output ~= nil and vim.trim(output) == "current"
end

---@param path string
---@return string
function M.notice(path)
  return ("%s has changed on disk, so your edits cannot be saved in it. "):format(vim.fs.basename(path))
    .. "`:Tensorlint compare` shows both, `:saveas NAME.onnx` keeps the edits with their weights, "
    .. "and `:edit!` discards them."
end

return M
