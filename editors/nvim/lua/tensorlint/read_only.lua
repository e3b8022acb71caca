--- Other frameworks' binary models, as a text that cannot be edited.
local program = require("tensorlint.program")
local show = require("tensorlint.show")

local M = {}

--- The model that a buffer's name stands for. The name is a path at first, and then `model-view:///dir/m.mlmodel.mil`.
---@param name string
---@return string
local function model_of(name)
  local address = name:match("^model%-view(:.*)%.%w+$")
  return address and vim.uri_to_fname("file" .. address) or (name:gsub("/$", ""))
end

---@param event vim.api.keyset.create_autocmd.callback_args
function M.read(event)
  local model, options = model_of(event.match), vim.bo[event.buf]
  local text, message = program.run({ "view", "--", model })
  local is_program = model:lower():find("%.pt2$") ~= nil
  -- A file explorer would take over a buffer that is named as a folder, which a package is.
  local name = vim.uri_from_fname(model):gsub("^file", "model-view") .. (is_program and ".exported" or ".mil")
  for _, earlier in ipairs(vim.api.nvim_list_bufs()) do
    if earlier ~= event.buf and vim.api.nvim_buf_get_name(earlier) == name then
      vim.api.nvim_buf_delete(earlier, { force = true })
    end
  end
  vim.api.nvim_buf_set_name(event.buf, name)
  options.modifiable, options.swapfile, options.undofile = true, false, false
  vim.api.nvim_buf_set_lines(event.buf, 0, -1, false, vim.split(vim.trim(text or ""), "\n", { plain = true }))
  options.modifiable, options.modified = false, false
  if text then
    options.filetype = is_program and "torchexport" or "mil"
  else
    show.message(message)
  end
end

function M.refuse_write()
  show.message("this kind of model can only be read")
end

return M
