--- Choosing targets and binding dims without editing a file.
local server = require("tensorlint.server")
local show = require("tensorlint.show")

local M = {}

--- The result of `tensorlint/model`.
---@class tensorlint.Model
---@field dims { name: string, size: integer|vim.NIL|nil, requirements: string[] }[]
---@field targets string[]
---@field knownTargets string[]

---@param on_model fun(model: tensorlint.Model)
local function with_model(on_model)
  server.ask("tensorlint/model", vim.deepcopy, function(model)
    if type(model) == "table" then
      on_model(model)
    else
      show.message("put the cursor in a graph first")
    end
  end)
end

--- The model at the cursor, for completing a command line.
---@return tensorlint.Model
function M.model_now()
  local client = server.client(0)
  ---@diagnostic disable-next-line: param-type-mismatch
  local answer = client and client:request_sync("tensorlint/model", server.cursor(client), 500, 0)
  return answer and type(answer.result) == "table" and answer.result or { dims = {}, targets = {}, knownTargets = {} }
end

--- The present choices, such as `openvino batch=1`, for a status line.
---@return string
function M.status()
  local words = vim.list_slice(server.choices.targets or {})
  for name, size in vim.spairs(server.choices.dims) do
    table.insert(words, ("%s=%d"):format(name, size))
  end
  return table.concat(words, " ")
end

local function announce()
  server.send_choices()
  show.message(M.status() == "" and "nothing is chosen or bound" or "checking with " .. M.status(), vim.log.levels.INFO)
end

---@param targets string[]
local function choose(targets)
  server.choices.targets = #targets > 0 and targets or nil
  announce()
end

--- Chooses the named targets. With no names, offers to turn one on or off.
---@param names string[]
function M.targets(names)
  with_model(function(model)
    for _, name in ipairs(names) do
      if name ~= "none" and not vim.list_contains(model.knownTargets, name) then
        return show.message(
          ("%s is no target; expected none or any of %s"):format(name, table.concat(model.knownTargets, ", "))
        )
      end
    end
    ---@param list string[]
    ---@param unwanted string
    ---@return string[]
    local function without(list, unwanted)
      return vim.tbl_filter(function(name)
        return name ~= unwanted
      end, list)
    end
    if #names > 0 then
      return choose(without(names, "none"))
    end
    vim.ui.select(model.knownTargets, {
      prompt = "Turn a target on or off",
      format_item = function(name)
        return (vim.list_contains(model.targets, name) and "[x] " or "[ ] ") .. name
      end,
    }, function(name)
      if name then
        choose(
          vim.list_contains(model.targets, name) and without(model.targets, name)
            or vim.list_extend({ name }, model.targets)
        )
      end
    end)
  end)
end

--- Reads `NAME=SIZE`, or `NAME=` for no size.
---@param word string
---@return string? name
---@return integer? size
function M.parse(word)
  local name, digits = word:match("^(.+)=(%d*)$")
  if not name or #digits > 14 then
    show.message(("expected NAME=SIZE, with a whole number for the size, not `%s`"):format(word))
    return nil
  end
  return name, tonumber(digits)
end

---@param model tensorlint.Model
---@param words string[]
local function bind(model, words)
  local names = vim.tbl_map(function(dim)
    return dim.name
  end, model.dims)
  local dims = vim.deepcopy(server.choices.dims)
  for _, word in ipairs(words) do
    local name, size = M.parse(word)
    if not name then
      return
    elseif size and not vim.list_contains(names, name) then
      return show.message(("this graph has no dim %s; its dims are: %s"):format(name, table.concat(names, ", ")))
    end
    dims[name] = size
  end
  server.choices.dims = dims
  announce()
end

--- Binds each `NAME=SIZE` and releases each `NAME=`. With no words, asks.
---@param words string[]
function M.dims(words)
  with_model(function(model)
    if #words > 0 then
      return bind(model, words)
    elseif #model.dims == 0 then
      return show.message("this graph has no named dims", vim.log.levels.INFO)
    end
    vim.ui.select(model.dims, {
      prompt = "The dim to bind",
      format_item = function(dim)
        local size = type(dim.size) == "number" and ("=%d"):format(dim.size) or ""
        return vim.trim(("%s%s  %s"):format(dim.name, size, table.concat(dim.requirements, "; ")))
      end,
    }, function(dim)
      if dim then
        vim.ui.input({ prompt = ("The size of %s (empty for symbolic): "):format(dim.name) }, function(size)
          if size then
            bind(model, { dim.name .. "=" .. vim.trim(size) })
          end
        end)
      end
    end)
  end)
end

return M
