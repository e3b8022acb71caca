vim.bo.commentstring = "# %s"
vim.bo.comments = ":#,://"
vim.bo.expandtab = true
vim.bo.shiftwidth = 2
-- For short names. A wrapped line would keep the rows of its concealed text.
vim.wo[0][0].conceallevel = 2
vim.wo[0][0].wrap = false
vim.b.undo_ftplugin = "setlocal commentstring< comments< expandtab< shiftwidth< conceallevel< wrap< foldexpr<"
  .. " | call v:lua.vim.treesitter.stop()"

require("tensorlint.parser").highlight(vim.api.nvim_get_current_buf())
