--- Binary models as editable text: the buffer of `m.onnx` holds `tensorlint view`, and writing it runs `tensorlint save`.
local conflicts = require("tensorlint.conflicts")
local program = require("tensorlint.program")
local show = require("tensorlint.show")

local M = {}

---@class tensorlint.View
---@field path string The model that the text refers to.
---@field revision string Its state when last read or written, so that a save never overwrites somebody else's.
---@field stamp string Its size and time when it was last compared with that revision.

---@param buffer integer
---@return tensorlint.View?
local function view_of(buffer)
  return vim.b[buffer].tensorlint_view
end

---@param path string
---@return string
local function stamp_of(path)
  local stat = vim.uv.fs_stat(path)
  return stat and ("%d %d %d"):format(stat.size, stat.mtime.sec, stat.mtime.nsec) or ""
end

---@param path string
---@return { revision: string, text: string }?
---@return string message
local function fetch(path)
  local output, message = program.run({ "view", "--format", "json", "--", path })
  return output and vim.json.decode(output), message
end

--- Undo must not lead back to an empty buffer, or to a text whose weights are gone.
---@param buffer integer
---@param lines string[]
local function fill(buffer, lines)
  local options = vim.bo[buffer]
  local levels = options.undolevels
  options.modifiable, options.undolevels = true, -1
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  options.undolevels, options.modified = levels, false
end

---@param buffer integer
---@param path string
---@return boolean is_loaded
local function load(buffer, path)
  local stamp, viewed, message = stamp_of(path), fetch(path)
  if viewed then
    fill(buffer, vim.split((viewed.text:gsub("\n$", "")), "\n", { plain = true }))
    vim.b[buffer].tensorlint_view = { path = path, revision = viewed.revision, stamp = stamp }
  else
    show.message(message)
  end
  return viewed ~= nil
end

--- A file explorer renames the file, and then the buffer. The text refers to its weights by the file's name.
---@param buffer integer
local function follow_rename(buffer)
  local view, path = view_of(buffer), vim.api.nvim_buf_get_name(buffer)
  if not view or path == view.path or vim.uv.fs_stat(view.path) or not conflicts.is_current(path, view.revision) then
    return
  end
  local old, new = vim.json.encode(vim.fs.basename(view.path)), vim.json.encode(vim.fs.basename(path))
  local was_modified = vim.bo[buffer].modified
  for row, line in ipairs(vim.api.nvim_buf_get_lines(buffer, 0, -1, false)) do
    local parts = vim.split(line, '"location": ' .. old, { plain = true })
    if #parts > 1 then
      vim.api.nvim_buf_set_lines(buffer, row - 1, row, false, { table.concat(parts, '"location": ' .. new) })
    end
  end
  vim.bo[buffer].modified = was_modified
  vim.b[buffer].tensorlint_view = { path = path, revision = view.revision, stamp = stamp_of(path) }
end

---@param event vim.api.keyset.create_autocmd.callback_args
local function write(event)
  local buffer, target = event.buf, event.match
  follow_rename(buffer)
  local view = view_of(buffer)
  if not view then
    return show.message(("%s was not read, so it is not written"):format(target))
  end
  conflicts.await_copy(view.revision)
  vim.api.nvim_exec_autocmds("BufWritePre", { buffer = buffer, modeline = false })
  local revision, is_in_place = view.revision, target == view.path
  if vim.v.cmdbang == 1 and is_in_place and not conflicts.is_current(view.path, revision) then
    revision = (fetch(view.path) or view).revision
  end
  local words = { "save", "--revision", revision, "--output", target, "--", view.path }
  local output, message = program.run(words, vim.api.nvim_buf_get_lines(buffer, 0, -1, false))
  if not output and is_in_place and not conflicts.is_current(view.path, revision) then
    return show.message(conflicts.notice(view.path))
  elseif not output then
    return show.message(message)
  elseif message ~= "" then
    show.message(message, vim.log.levels.WARN)
  end
  if is_in_place then
    conflicts.release_copy(view.path, view.revision)
    vim.b[buffer].tensorlint_view = { path = target, revision = vim.trim(output), stamp = stamp_of(target) }
    vim.bo[buffer].modified = false
  elseif target == vim.api.nvim_buf_get_name(buffer) then
    -- After :saveas the buffer stands for the new file, whose text refers to its own weights.
    vim.bo[buffer].modified, vim.b[buffer].tensorlint_view = false, nil
    vim.api.nvim_clear_autocmds({ group = "tensorlint.models", buffer = buffer })
    vim.schedule(function()
      vim.api.nvim_buf_call(buffer, vim.cmd.edit)
    end)
  end
  vim.api.nvim_echo({ { ('"%s" written'):format(vim.fn.fnamemodify(target, ":~:.")) } }, false, {})
  vim.api.nvim_exec_autocmds("BufWritePost", { buffer = buffer, modeline = false })
end

---@param event vim.api.keyset.create_autocmd.callback_args
function M.read(event)
  local buffer = event.buf
  local earlier = view_of(buffer)
  if earlier then
    conflicts.release_copy(earlier.path, earlier.revision)
  end
  vim.bo[buffer].undofile = false
  vim.b[buffer].tensorlint_view = nil
  -- A buffer's own autocommand also sees `:write other.onnxtxt`.
  local group = vim.api.nvim_create_augroup("tensorlint.models", { clear = false })
  vim.api.nvim_clear_autocmds({ group = group, buffer = buffer })
  vim.api.nvim_create_autocmd("BufWriteCmd", { group = group, buffer = buffer, nested = true, callback = write })
  vim.api.nvim_create_autocmd("BufFilePost", {
    group = group,
    buffer = buffer,
    callback = function()
      follow_rename(buffer)
    end,
  })
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "BufModifiedSet" }, {
    group = group,
    buffer = buffer,
    callback = function()
      local view = view_of(buffer)
      if view and vim.bo[buffer].modified then
        conflicts.keep_copy(view.path, view.revision)
      end
    end,
  })
  if load(buffer, event.match) then
    vim.bo[buffer].filetype = "onnx"
  else
    fill(buffer, {})
    vim.bo[buffer].modifiable = false
  end
end

--- `:write m.onnx` from a text file converts it, so that text never lands under a binary model's name.
---@param event vim.api.keyset.create_autocmd.callback_args
function M.write_other(event)
  local buffer = event.buf
  local source = vim.api.nvim_buf_get_name(buffer)
  if #vim.api.nvim_get_autocmds({ event = "BufWriteCmd", buffer = buffer }) > 0 then
    return
  elseif vim.bo[buffer].modified or source == event.match or source == "" then
    return show.message("write the text to an .onnxtxt file first; `:write NAME.onnx` then converts that")
  end
  local output, message = program.run({ "convert", "--", source, event.match })
  if not output or message ~= "" then
    show.message(message, output and vim.log.levels.WARN)
  end
end

function M.refuse_part()
  show.message("a binary model can only be written whole")
end

--- Does for a model what 'autoread' does for a text, or says that its unsaved edits can no longer go in the file.
---@param event vim.api.keyset.create_autocmd.callback_args
function M.reload_if_changed(event)
  local buffer = event.buf
  local view = view_of(buffer)
  if not view or stamp_of(view.path) == view.stamp then
    return
  end
  local stamp = stamp_of(view.path)
  if vim.bo[buffer].modified then
    vim.b[buffer].tensorlint_view = { path = view.path, revision = view.revision, stamp = stamp }
    if not conflicts.is_current(view.path, view.revision) then
      show.message(conflicts.notice(view.path), vim.log.levels.WARN)
    end
  elseif vim.o.autoread and stamp ~= "" then
    load(buffer, view.path)
  end
end

--- Shows the buffer beside the text of the model that is on disk now.
function M.compare()
  local view = view_of(vim.api.nvim_get_current_buf())
  if not view then
    return show.message("this buffer is not a binary model")
  end
  local viewed, message = fetch(view.path)
  if not viewed then
    return show.message(message)
  end
  local on_disk = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(on_disk, 0, -1, false, vim.split(vim.trim(viewed.text), "\n", { plain = true }))
  vim.bo[on_disk].bufhidden, vim.bo[on_disk].modifiable = "wipe", false
  vim.api.nvim_win_call(vim.api.nvim_open_win(on_disk, false, { split = "left" }), vim.cmd.diffthis)
  vim.cmd.diffthis()
end

return M
