--- `:Tensorlint` and its subcommands.
local bindings = require("tensorlint.bindings")
local companions = require("tensorlint.companions")
local exports = require("tensorlint.exports")
local program = require("tensorlint.program")
local server = require("tensorlint.server")
local show = require("tensorlint.show")

local M = {}

local MOST_LOG_LINES = 500

--- Runs one of the server's commands on the model at the cursor.
---@param command string
---@param argument table<string, any>
---@param on_answer fun(answer: any)
local function execute(command, argument, on_answer)
  server.ask("workspace/executeCommand", function(cursor)
    argument.uri, argument.position = cursor.textDocument.uri, cursor.position
    return { command = command, arguments = { argument } }
  end, on_answer)
end

---@type table<string, fun(words: string[])>
local commands = {
  targets = bindings.targets,
  dims = bindings.dims,
  restart = server.restart,
  export = exports.choose,
  node = exports.go_to_node,
  source = exports.go_to_source,
}

function commands.inputs(words)
  companions.choose(companions.INPUTS, words)
end

function commands.diff(words)
  companions.choose(companions.REFERENCE, words, function()
    execute("tensorlint.compareWithReference", {}, function(answer)
      show.panel("diff", vim.split(answer.text, "\n", { trimempty = true }))
    end)
  end)
end

--- Takes a seed, a file of inputs and typed ones such as `X=[1,2]`, in any order.
function commands.run(words)
  local argument, name = { inputs = vim.empty_dict() }, nil
  for _, word in ipairs(words) do
    local is_in_a_list = name
      and select(2, argument.inputs[name]:gsub("%[", "")) > select(2, argument.inputs[name]:gsub("%]", ""))
    if name and is_in_a_list then
      argument.inputs[name] = argument.inputs[name] .. " " .. word
    elseif word:find("^%d+$") then
      argument.seed = tonumber(word)
    elseif vim.uv.fs_stat(vim.fs.normalize(word)) then
      argument.inputsFile = vim.fn.fnamemodify(word, ":p")
    elseif word:find(".=") then
      name = word:match("^(.-)=")
      argument.inputs[name] = word:sub(#name + 2)
    else
      return show.message(("%s is no seed, no file and no NAME=VALUE"):format(word))
    end
  end
  execute("tensorlint.runGraph", argument, function(answer)
    show.panel("run", vim.split(answer.text, "\n", { trimempty = true }))
  end)
end

function commands.precision(words)
  local to = words[1] or "float16"
  show.message("converting to " .. to, vim.log.levels.INFO)
  execute("tensorlint.convertPrecision", { to = to }, function(answer)
    show.panel("precision", vim.split(answer.text, "\n", { trimempty = true }))
  end)
end

function commands.static(words)
  local name, size = bindings.parse(table.concat(words, " "))
  if name and not size then
    show.message("a static dim needs a size")
  elseif name then
    execute("tensorlint.makeDimStatic", { dim = name, size = size }, function() end)
  end
end

--- A place in another model is one in its text, which a binary has only once it is loaded.
---@param step lsp.DiagnosticRelatedInformation
---@param encoding string
---@return vim.quickfix.entry
local function item_of(step, encoding)
  local buffer, start = vim.uri_to_bufnr(step.location.uri), step.location.range.start
  vim.fn.bufload(buffer)
  local line = vim.api.nvim_buf_get_lines(buffer, start.line, start.line + 1, false)[1] or ""
  local column = vim.str_byteindex(line, encoding, start.character, false)
  return { bufnr = buffer, lnum = start.line + 1, col = column + 1, text = step.message }
end

--- Neovim 0.11 does not show related locations at all, and 0.12 cannot step through them.
function commands.trail()
  local client, line = server.client(0), vim.fn.line(".") - 1
  local found = vim.tbl_filter(function(diagnostic)
    return diagnostic.source == "tensorlint"
  end, vim.diagnostic.get(0, { lnum = line }))
  if not client or #found == 0 then
    return show.message("there is no diagnostic on this line")
  end
  local items = {}
  for _, diagnostic in ipairs(found) do
    vim.list_extend(items, vim.diagnostic.toqflist({ diagnostic }))
    for _, step in ipairs(diagnostic.user_data.lsp.relatedInformation or {}) do
      table.insert(items, item_of(step, client.offset_encoding))
    end
  end
  vim.fn.setloclist(0, {}, " ", { title = "tensorlint trail", items = items })
  vim.cmd("lopen " .. math.min(#items, 10))
end

function commands.compare()
  require("tensorlint.models").compare()
end

--- The server logs to standard error, which Neovim keeps in one file for all servers.
function commands.log()
  local path, trouble = program.find()
  local log, client = vim.lsp.log.get_filename(), server.client()
  local lines = vim.tbl_filter(function(line)
    return line:find("tensorlint", 1, true) ~= nil
  end, vim.fn.filereadable(log) == 1 and vim.fn.readfile(log, "", -20 * MOST_LOG_LINES) or {})
  local heading = {
    trouble or ("%s is %s"):format(path, client and "running" or "not running"),
    ("%s has %d lines about it"):format(log, #lines),
  }
  show.panel("log", vim.list_extend(heading, lines, math.max(1, #lines - MOST_LOG_LINES + 1)))
end

---@return string[]
local function names()
  return vim.fn.sort(vim.tbl_keys(commands))
end

---@param words string[]
function M.execute(words)
  local command = commands[words[1]]
  if command then
    show.leave_panel()
    command(vim.list_slice(words, 2))
  else
    show.message(("%s is no command; expected one of %s"):format(words[1], table.concat(names(), ", ")))
  end
end

---@param lead string The word being typed.
---@param line string
---@return string[]
function M.complete(lead, line)
  local command, offers = line:match("T%a*%s+(%S+)%s"), {}
  if not command then
    offers = names()
  elseif command == "targets" then
    offers = vim.list_extend(bindings.model_now().knownTargets, { "none" })
  elseif command == "inputs" or command == "diff" then
    offers = vim.list_extend(vim.fn.getcompletion(lead, "file"), { "none" })
  elseif command == "export" then
    offers = vim.list_extend(vim.fn.getcompletion(lead, "file"), { "newest", "none" })
  elseif command == "run" then
    offers = vim.fn.getcompletion(lead, "file")
  elseif command == "precision" then
    offers = { "float16", "bfloat16" }
  elseif command == "dims" or command == "static" then
    offers = vim.tbl_map(function(dim)
      return vim.fn.escape(dim.name, " \\") .. "="
    end, bindings.model_now().dims)
  end
  return vim.tbl_filter(function(offer)
    return vim.startswith(offer, lead)
  end, offers)
end

return M
