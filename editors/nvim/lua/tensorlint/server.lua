--- The language client's life: which buffers get it, its settings, requests and restarts.
local program = require("tensorlint.program")
local show = require("tensorlint.show")

local M = {}

local NAME = "tensorlint"

--- Vim patterns for a sign of a graph, or of a module that may be exported, in a file of another type. The server has the last word; these only keep it from
--- joining, and so from sharing hover, rename and the like with, the user's own server in every other file.
local SIGNS = {
  python = [[=>\|parse_\(model\|graph\|function\|node\)\|from_onnx_text\|@R\.function\|@I\.ir_module\|= torch\.ops\.\|def forward(]],
  cpp = [[=>]],
  cuda = [[=>]],
  xml = [[<net\>]],
  json = [["nodes"\_s*:\_s*\[\_s*{\_s*"op"\|"arg_nodes"]],
  text = [=[torch\.ops\.\|TRACED GRAPH\|^\w\+\(\[\w\+\]\)\?(\_s*%\|^program(]=],
  log = [[torch\.ops\.\|TRACED GRAPH]],
}
--- A larger file of another type is data, and is not searched.
local MOST_SEARCHED_BYTES = 64 * 2 ^ 20

--- What the user chose through commands, on top of the settings. It lasts through a restart of the server.
---@class tensorlint.Choices
---@field targets? string[]
---@field dims table<string, integer>
---@field real_inputs table<string, string> A file for the URI of a model.
---@field references table<string, string> The same.
---@field exports table<string, string> The same for a Python module.
M.choices = { dims = {}, real_inputs = {}, references = {}, exports = {} }

local has_told_of_trouble = false

---@param buffer integer
---@return boolean
local function may_hold_graph(buffer)
  local filetype = vim.bo[buffer].filetype
  if filetype == "onnx" or not require("tensorlint").options.other_languages then
    return filetype == "onnx"
  elseif not SIGNS[filetype] then
    return true
  end
  return vim.api.nvim_buf_get_offset(buffer, vim.api.nvim_buf_line_count(buffer)) < MOST_SEARCHED_BYTES
    and vim.api.nvim_buf_call(buffer, function()
      return vim.fn.search([[\m\C]] .. SIGNS[filetype], "cnw") > 0
    end)
end

--- Whether to start the server for a buffer.
---@param buffer integer
---@return boolean
function M.admits(buffer)
  return may_hold_graph(buffer) and program.find() ~= nil
end

--- Says, once, that the program is missing. Somebody who only edits Python is not bothered with this.
function M.tell_of_trouble()
  local _, trouble = program.find()
  if trouble and not has_told_of_trouble then
    has_told_of_trouble = true
    show.message(trouble)
  end
end

---@param buffer? integer Any buffer if nil.
---@return vim.lsp.Client?
function M.client(buffer)
  return vim.lsp.get_clients({ name = NAME, bufnr = buffer })[1]
end

---@param buffer integer
local function attach(buffer)
  local config = vim.lsp.config[NAME]
  local is_file = vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == ""
  if is_file and vim.list_contains(config.filetypes or {}, vim.bo[buffer].filetype) and M.admits(buffer) then
    config = vim.deepcopy(config)
    config.root_dir = nil
    vim.lsp.start(config --[[@as vim.lsp.ClientConfig]], { bufnr = buffer })
  end
end

--- Joins a program's buffer when the first graph is typed or pasted into it.
---@param event vim.api.keyset.create_autocmd.callback_args
function M.reconsider(event)
  local buffer = event.buf
  local is_cheap = event.event == "BufWritePost" or vim.api.nvim_buf_line_count(buffer) <= 5000
  local is_enabled = not vim.lsp.is_enabled or vim.lsp.is_enabled(NAME)
  if SIGNS[vim.bo[buffer].filetype] and is_cheap and is_enabled and not M.client(buffer) then
    attach(buffer)
  end
end

--- Sends the user's choices to the server.
function M.send_choices()
  for _, client in ipairs(vim.lsp.get_clients({ name = NAME })) do
    local configured = vim.tbl_get(vim.lsp.config[NAME], "settings", NAME) or {}
    local settings = vim.tbl_extend("force", configured, {
      targets = M.choices.targets,
      dims = vim.tbl_extend("force", configured.dims or {}, M.choices.dims),
      realInputs = vim.tbl_extend("force", configured.realInputs or {}, M.choices.real_inputs),
      references = vim.tbl_extend("force", configured.references or {}, M.choices.references),
      exports = vim.tbl_extend("force", configured.exports or {}, M.choices.exports),
    })
    client.settings = { [NAME] = settings }
    client:notify("workspace/didChangeConfiguration", { settings = client.settings })
  end
end

---@param client vim.lsp.Client
---@return lsp.TextDocumentPositionParams
function M.cursor(client)
  return vim.lsp.util.make_position_params(0, client.offset_encoding)
end

---@param event vim.api.keyset.create_autocmd.callback_args
function M.attached(event)
  local client = vim.lsp.get_client_by_id(event.data.client_id)
  if not client or client.name ~= NAME then
    return
  end
  if M.choices.targets or vim.iter(vim.tbl_values(M.choices)):any(next) then
    M.send_choices()
  end
  require("tensorlint.viewport").follow(client, event.buf)
  require("tensorlint.opening").at_first_node(client, event.buf)
  local filetype = vim.bo[event.buf].filetype
  if filetype == "python" or filetype == "cpp" or filetype == "cuda" then
    -- Hints are one switch for all of a buffer's servers, so here that is left to the user.
    require("tensorlint.parser").when_loaded(function() end)
  elseif require("tensorlint").options.inlay_hints then
    vim.lsp.inlay_hint.enable(true, { bufnr = event.buf })
  end
end

--- Sends a request about the current buffer, and shows why if it has no answer.
---@param method string
---@param params fun(cursor: lsp.TextDocumentPositionParams): table
---@param on_answer fun(answer: any)
function M.ask(method, params, on_answer)
  local client = M.client(0)
  if not client then
    return show.message(select(2, program.find()) or "there is no graph in this buffer")
  end
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request(method, params(M.cursor(client)), function(failure, answer)
    if failure then
      show.message(failure.message)
    else
      on_answer(answer)
    end
  end, 0)
end

function M.restart()
  local clients = vim.lsp.get_clients({ name = NAME })
  for _, is_forced in ipairs({ false, true }) do
    for _, client in ipairs(clients) do
      client:stop(is_forced)
    end
    local has_stopped = vim.wait(2000, function()
      return M.client() == nil
    end)
    if has_stopped then
      break
    end
  end
  has_told_of_trouble = false
  M.tell_of_trouble()
  vim.iter(vim.api.nvim_list_bufs()):each(attach)
end

return M
