--- Telling the user things.
local M = {}

---@param message string
---@param level? integer One of `vim.log.levels`; by default, an error.
function M.message(message, level)
  -- Inside an autocommand, an error message would become an exception with a stack trace.
  vim.schedule(function()
    vim.notify("tensorlint: " .. message, level or vim.log.levels.ERROR)
  end)
end

--- Shows plain text in a window below, which is reused for the same name and leaves the cursor where it is.
---@param name string
---@param lines string[]
function M.panel(name, lines)
  local buffer = vim.fn.bufadd("tensorlint://" .. name)
  local options = vim.bo[buffer]
  options.buftype, options.bufhidden, options.swapfile, options.modifiable = "nofile", "wipe", false, true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  options.modifiable = false
  if buffer ~= vim.api.nvim_get_current_buf() then
    vim.b[buffer].tensorlint_asked_in = vim.api.nvim_get_current_win()
  end
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer })
  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    window = vim.api.nvim_open_win(buffer, false, { split = "below", win = -1 })
  end
  vim.wo[window][0].wrap = true
  vim.api.nvim_win_set_height(window, math.min(vim.api.nvim_win_text_height(window, {}).all + 1, 15))
end

--- A command that is given in a panel is about the model that the panel is about.
function M.leave_panel()
  local window = vim.b.tensorlint_asked_in
  if window and vim.api.nvim_win_is_valid(window) then
    vim.api.nvim_set_current_win(window)
  end
end

return M
