vim.bo.commentstring = "# %s"
vim.bo.comments = ":#,://"
vim.bo.expandtab = true
vim.bo.shiftwidth = 2
vim.b.undo_ftplugin = "setlocal commentstring< comments< expandtab< shiftwidth< foldexpr< | lua vim.treesitter.stop()"

require("tensorlint.parser").highlight(vim.api.nvim_get_current_buf())
