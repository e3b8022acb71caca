if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("tensorlint needs Neovim 0.11 or later", vim.log.levels.WARN)
elseif not vim.g.loaded_tensorlint then
  require("tensorlint").setup()
end
