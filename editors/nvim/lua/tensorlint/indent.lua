--- Indentation by brackets. Unlike a syntax tree, they still hold while a statement is half typed.
local M = {}

--- How far up an open bracket is looked for. Further down a long list, the line above is the guide.
local REACH_LINES = 200

--- A line's brackets, without those in strings and comments.
---@param number integer
---@return string
local function brackets_of(number)
  local code =
    vim.fn.getline(number):gsub("\\.", ""):gsub('"[^"]*"', ""):gsub("#.*", ""):gsub("//.*", ""):gsub("=>", "")
  return (code:gsub("[^%[%](){}<>]", ""))
end

--- The line of the innermost bracket that is open at the start of line `number`, and the first line of the item before.
---@param number integer
---@return integer? opener
---@return integer? sibling
local function context_of(number)
  local depth, sibling = 0, nil
  for above = number - 1, math.max(1, number - REACH_LINES), -1 do
    for bracket in brackets_of(above):reverse():gmatch(".") do
      depth = depth + (bracket:find("[%])}>]") and 1 or -1)
      if depth < 0 then
        return above, sibling
      end
    end
    if depth == 0 and not sibling and vim.fn.getline(above):find("%S") then
      sibling = above
    end
  end
  return nil, sibling
end

--- The 'indentexpr'.
---@param number integer
---@return integer
function M.of(number)
  local opener, sibling = context_of(number)
  local closes = vim.fn.getline(number):find("^%s*[%])}>]") ~= nil
  if opener and (closes or not sibling) then
    return vim.fn.indent(opener) + (closes and 0 or vim.fn.shiftwidth())
  end
  return math.max(0, vim.fn.indent(sibling or vim.fn.prevnonblank(number - 1)) - (closes and vim.fn.shiftwidth() or 0))
end

return M
