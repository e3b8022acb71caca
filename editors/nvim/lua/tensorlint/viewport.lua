--- Following what the user sees: telling the server where that is, and concealing the obvious parts of long names.
local M = {}

--- Lines beyond the window that are shortened too, so that scrolling does not show them long first.
local MARGIN_LINES = 200
local PAUSE_MS = 50

local namespace = vim.api.nvim_create_namespace("tensorlint.short_names")

--- An item of `tensorlint/shortNames`.
---@class tensorlint.ShortName
---@field head lsp.Range
---@field tail lsp.Range|vim.NIL|nil

---@param buffer integer
---@param names tensorlint.ShortName[]
---@param encoding 'utf-8'|'utf-16'|'utf-32'
local function conceal(buffer, names, encoding)
  ---@param range lsp.Range
  ---@param replacement string
  local function hide(range, replacement)
    local row = range.start.line
    local line = vim.api.nvim_buf_get_lines(buffer, row, row + 1, true)[1]
    vim.api.nvim_buf_set_extmark(buffer, namespace, row, vim.str_byteindex(line, encoding, range.start.character), {
      end_col = vim.str_byteindex(line, encoding, range["end"].character),
      conceal = replacement,
      hl_group = "Comment",
    })
  end
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for _, name in ipairs(names) do
    hide(name.head, "…")
    if type(name.tail) == "table" then
      hide(name.tail --[[@as lsp.Range]], "")
    end
  end
end

--- Follows a buffer for as long as `client` serves it.
---@param client vim.lsp.Client
---@param buffer integer
function M.follow(client, buffer)
  local known, is_due = { tick = -1, first = 0, last = 0 }, false
  local function update()
    is_due = false
    if buffer ~= vim.api.nvim_get_current_buf() or not client.attached_buffers[buffer] or client:is_stopped() then
      return
    end
    local top, bottom, tick = vim.fn.line("w0") - 1, vim.fn.line("w$"), vim.b.changedtick
    if tick == known.tick and known.first <= top and bottom <= known.last then
      return
    end
    known = { tick = tick, first = math.max(0, top - MARGIN_LINES), last = bottom + MARGIN_LINES }
    -- Neovim asks for the hints of a whole buffer, of which a huge one gets only those around the focus.
    local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
    ---@diagnostic disable-next-line: param-type-mismatch
    client:notify("tensorlint/focus", params)
    local range = { start = { line = known.first, character = 0 }, ["end"] = { line = known.last, character = 0 } }
    ---@diagnostic disable-next-line: param-type-mismatch
    client:request("tensorlint/shortNames", { textDocument = params.textDocument, range = range }, function(_, names)
      if type(names) == "table" and vim.api.nvim_buf_is_loaded(buffer) and vim.b[buffer].changedtick == tick then
        conceal(buffer, names, client.offset_encoding)
      end
    end, buffer)
  end
  local function schedule()
    if not is_due then
      is_due = true
      vim.defer_fn(update, PAUSE_MS)
    end
  end
  local group = vim.api.nvim_create_augroup("tensorlint.viewport", { clear = false })
  vim.api.nvim_clear_autocmds({ group = group, buffer = buffer })
  local events = { "BufEnter", "CursorMoved", "WinScrolled", "TextChanged", "InsertLeave" }
  vim.api.nvim_create_autocmd(events, { group = group, buffer = buffer, callback = schedule })
  schedule()
end

return M
