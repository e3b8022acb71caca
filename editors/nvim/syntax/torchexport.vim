" The text of a .pt2 archive looks like Python. It has a type of its own, so that no Python server joins it.
runtime! syntax/python.vim
