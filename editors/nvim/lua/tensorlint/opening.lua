--- Opening a binary model at its first node, with its weights and declarations folded.
local M = {}

--- The result of `tensorlint/opening`.
---@class tensorlint.Opening
---@field position lsp.Position
---@field folds { startLine: integer, endLine: integer }[]

---@param opening tensorlint.Opening
local function arrange(opening)
  -- A link, or the user, may have put the cursor somewhere by now.
  if vim.fn.line(".") == 1 then
    vim.fn.cursor(opening.position.line + 1, opening.position.character + 1)
  end
  local line = vim.fn.line(".") - 1
  for _, fold in ipairs(vim.wo.foldmethod == "manual" and opening.folds or {}) do
    if line < fold.startLine or fold.endLine < line then
      vim.cmd(("%d,%dfold"):format(fold.startLine + 1, fold.endLine + 1))
    end
  end
  vim.cmd("normal! zz")
end

---@param client vim.lsp.Client
---@param buffer integer
function M.at_first_node(client, buffer)
  if not vim.b[buffer].tensorlint_view or vim.b[buffer].tensorlint_is_arranged then
    return
  end
  vim.b[buffer].tensorlint_is_arranged = true
  local params, tick = { textDocument = { uri = vim.uri_from_bufnr(buffer) } }, vim.b[buffer].changedtick
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request("tensorlint/opening", params, function(_, opening)
    local window = vim.fn.bufwinid(buffer)
    if type(opening) == "table" and window ~= -1 and vim.b[buffer].changedtick == tick then
      vim.api.nvim_win_call(window, function()
        arrange(opening)
      end)
    end
  end, buffer)
end

return M
