--- The tree-sitter parser: built from the repository's grammar when first needed, and kept with its queries.
local M = {}

--- Past this, a reparse of the whole tree is felt at each keystroke. Plain syntax and the server's tokens take over.
local MOST_PARSED_BYTES = 2 ^ 20
local QUERIES = { "highlights.scm", "folds.scm", "indents.scm" }

local this_file = vim.uv.fs_realpath(debug.getinfo(1, "S").source:sub(2)) or ""
local grammar = vim.fs.joinpath(vim.fn.fnamemodify(this_file, ":h:h:h:h:h"), "grammar")
--- Laid out as a 'runtimepath' entry.
local home = vim.fs.joinpath(vim.fn.stdpath("data") --[[@as string]], "tensorlint")
local library = vim.fs.joinpath(home, "parser", "onnx.so")

--- Why there is no parser, once that is known.
---@type string?
M.trouble = nil
local is_loaded = false
--- Those who wait for the build in progress.
---@type fun()[]?
local waiting

---@param path string
---@return integer
local function changed_at(path)
  local stat = vim.uv.fs_stat(path)
  return stat and stat.mtime.sec or -1
end

---@return boolean
local function is_current()
  local sources = vim.tbl_map(function(name)
    return vim.fs.joinpath(grammar, "queries", name)
  end, QUERIES)
  return vim.iter({ vim.fs.joinpath(grammar, "src", "parser.c"), unpack(sources) }):all(function(source)
    return changed_at(source) <= changed_at(library)
  end) and changed_at(library) >= 0
end

---@param on_done fun(trouble?: string)
local function build(on_done)
  local compiler = vim.iter({ vim.env.CC or "cc", "cc", "gcc", "clang" }):find(function(name)
    return vim.fn.executable(name) == 1
  end)
  local source = vim.fs.joinpath(grammar, "src")
  if not compiler or changed_at(source) < 0 then
    return on_done(compiler and ("the grammar is not at " .. grammar) or "there is no C compiler on PATH")
  end
  local queries = vim.fs.joinpath(home, "queries", "onnx")
  if not (pcall(vim.fn.mkdir, queries, "p") and pcall(vim.fn.mkdir, vim.fs.dirname(library), "p")) then
    return on_done("cannot write to " .. home)
  end
  for _, name in ipairs(QUERIES) do
    vim.uv.fs_copyfile(vim.fs.joinpath(grammar, "queries", name), vim.fs.joinpath(queries, name))
  end
  -- Another Neovim may have the old library mapped, so it is replaced and never written over.
  local fresh = vim.fs.joinpath(home, ("onnx.%d.tmp"):format(vim.uv.os_getpid()))
  local command = { compiler, "-shared", "-fPIC", "-O1", "-I", source, source .. "/parser.c", "-o", fresh }
  vim.system(command, {}, function(result)
    local trouble = result.code ~= 0 and ("%s failed: %s"):format(compiler, result.stderr)
      or select(2, vim.uv.fs_rename(fresh, library))
    vim.schedule_wrap(on_done)(trouble)
  end)
end

---@param trouble? string
local function finish(trouble)
  if not trouble then
    vim.opt.runtimepath:append(home)
    local is_sound, added, reason = pcall(vim.treesitter.language.add, "onnx", { path = library })
    trouble = not (is_sound and added) and tostring(reason or added) or nil
  end
  M.trouble, is_loaded = trouble, not trouble
  local callbacks = is_loaded and waiting or {}
  waiting = nil
  for _, callback in ipairs(callbacks) do
    callback()
  end
end

--- Calls back once the parser is loaded, which may be at once or never.
---@param callback fun()
function M.when_loaded(callback)
  if is_loaded then
    callback()
  elseif waiting then
    table.insert(waiting, callback)
  elseif require("tensorlint").options.treesitter and not M.trouble then
    waiting = { callback }
    if is_current() then
      finish()
    else
      build(finish)
    end
  end
end

--- Gives a buffer of ONNX text its highlights and its 'foldexpr'.
---@param buffer integer
function M.highlight(buffer)
  M.when_loaded(function()
    if not vim.api.nvim_buf_is_loaded(buffer) or vim.bo[buffer].filetype ~= "onnx" then
      return
    end
    local is_small = vim.api.nvim_buf_get_offset(buffer, vim.api.nvim_buf_line_count(buffer)) <= MOST_PARSED_BYTES
    if is_small then
      vim.treesitter.start(buffer, "onnx")
    end
    vim.api.nvim_buf_call(buffer, function()
      vim.wo[0][0].foldexpr = is_small and "v:lua.vim.treesitter.foldexpr()" or "v:lua.vim.lsp.foldexpr()"
    end)
  end)
end

--- Lets Neovim find a parser that is already built. It remembers a miss, so this must precede the parse of any host.
function M.announce()
  if require("tensorlint").options.treesitter and is_current() then
    vim.opt.runtimepath:append(home)
  end
end

return M
