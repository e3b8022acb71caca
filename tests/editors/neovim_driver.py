"""A headless Neovim with the plugin, and nothing of the user's own."""

import os
from contextlib import suppress
from pathlib import Path

import pynvim
from editor import Editor, Problem, find_tool, until
from tool import BINARY, ROOT

PLUGIN = ROOT / "editors" / "nvim"

# Stands where a plugin for pickers and notifications would.
PROMPTS = """
_G.notes, _G.wanted, _G.typed = {}, "", ""
vim.notify = function(message) table.insert(notes, message) end
vim.ui.input = function(_, answer) answer(typed) end
vim.ui.select = function(items, options, answer)
  options.format_item = options.format_item or tostring
  for index, item in ipairs(items) do
    if options.format_item(item):find(wanted, 1, true) then return answer(item, index) end
  end
  error(("no %s among %s"):format(wanted, vim.inspect(vim.tbl_map(options.format_item, items))))
end
"""
FLOATS = """
local texts = {}
for _, window in ipairs(vim.api.nvim_list_wins()) do
  if vim.api.nvim_win_get_config(window).relative ~= "" then
    vim.list_extend(texts, vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false))
  end
end
return table.concat(texts, "\\n")
"""


class Neovim(Editor):
    def __init__(self, home: Path, program: Path = BINARY, setup: str = "") -> None:
        self.home = home
        home.mkdir(exist_ok=True)
        setup = (
            setup or f"vim.opt.runtimepath:append([[{PLUGIN}]]) require('tensorlint').setup({{path = [[{program}]]}})"
        )
        (home / "init.lua").write_text(PROMPTS + setup)
        folders = [f"XDG_{kind}_HOME={home / kind.lower()}" for kind in ("CONFIG", "DATA", "STATE", "CACHE")]
        words = ["env", *folders, find_tool("nvim"), "--embed", "--headless", "-n", "-u", home / "init.lua"]
        self.nvim = pynvim.attach("child", argv=list(map(os.fspath, words)))
        self.lua = self.nvim.exec_lua
        until(lambda: self.nvim.vvars["vim_did_enter"])

    def quit(self) -> None:
        trouble = self.nvim.vvars["errmsg"]
        with suppress(EOFError):
            self.nvim.quit()
        self.nvim.close()
        assert not trouble

    def notes(self) -> str:
        """The notifications since the last call. Waits for one."""
        notes = until(lambda: self.lua("return notes"))
        self.lua("notes = {}")
        return "\n".join(notes)

    def keys(self, keys: str) -> None:
        self.nvim.feedkeys(self.nvim.replace_termcodes(keys), "tx", False)

    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.nvim.current.buffer[:])

    def health(self) -> str:
        self.nvim.command("checkhealth tensorlint")
        return until(self.text, lambda text: "tree-sitter" in text)

    def servers(self) -> list[int]:
        return self.lua(
            "return vim.tbl_map(function(it) return it.id end, vim.lsp.get_clients({name = 'tensorlint', bufnr = 0}))"
        )

    def edit(self, path: Path) -> None:
        self.nvim.command(f"edit {self.nvim.funcs.fnameescape(str(path))}")
        self.opened = self.text()

    def open(self, path: Path) -> None:
        self.edit(path)
        until(self.servers)

    def focus(self) -> None:
        self.nvim.command("doautocmd <nomodeline> FocusGained")

    def go(self, line: int, column: int) -> None:
        self.nvim.funcs.setcursorcharpos(line, column)
        self.nvim.command("doautocmd <nomodeline> CursorMoved")

    def problems(self) -> list[Problem]:
        found = self.lua("return vim.diagnostic.get(0, {severity = {min = vim.diagnostic.severity.WARN}})")
        return [Problem(it["lnum"] + 1, it["code"], it["message"]) for it in found]

    def hover(self) -> str:
        self.keys("K")
        text = until(lambda: self.lua(FLOATS))
        self.nvim.command("fclose!")
        return text

    def visible_hints(self) -> str:
        hints = self.lua("""
            local line = vim.fn.line(".")
            local range = {start = {line = math.max(0, line - 20), character = 0}}
            range["end"] = {line = line + 20, character = 0}
            return vim.lsp.inlay_hint.get({bufnr = 0, range = range})
        """)
        return "\n".join(hint["inlay_hint"]["label"] for hint in hints)

    def hidden_text(self) -> list[str]:
        buffer = self.nvim.current.buffer
        marks = buffer.api.get_extmarks(-1, 0, -1, {"details": True})
        return [buffer[row][column : more["end_col"]] for _, row, column, more in marks if "conceal" in more]

    def changing(self, keys: str) -> None:
        before = self.nvim.current.buffer.vars["changedtick"]
        self.keys(keys)
        until(lambda: self.nvim.current.buffer.vars["changedtick"] != before)

    def file_name(self) -> str:
        return self.nvim.funcs.expand("%:t")

    def choose_action(self, title: str) -> None:
        self.lua("wanted = ...", title)
        self.keys("gra")

    def act(self, title: str) -> None:
        self.lua("wanted = ...", title)
        self.changing("gra")

    def rename(self, name: str) -> None:
        self.lua("typed = ...", name)
        self.changing("grn")

    def overtype(self, count: int, text: str) -> None:
        self.keys(f"{count}s{text.replace('<', '<lt>')}<Esc>")

    def complete(self, typed: str, label: str) -> None:
        self.nvim.input(f"i{typed}<C-x><C-o>")
        items = until(lambda: self.nvim.funcs.complete_info(["items"])["items"])
        self.nvim.api.select_popupmenu_item([item["abbr"] for item in items].index(label), True, True, {})
        self.nvim.input("<Esc><Esc>")
        until(lambda: self.nvim.api.get_mode()["mode"] == "n")

    def undo(self) -> None:
        self.keys("u")

    def save(self) -> None:
        self.nvim.command("write")
        assert not self.nvim.current.buffer.options["modified"], self.notes()

    def refused_save(self) -> str:
        self.nvim.command("silent! write")
        assert self.nvim.current.buffer.options["modified"]
        return self.notes()

    def choose_target(self, name: str) -> None:
        self.lua("wanted = ...", name)
        self.nvim.command("Tensorlint targets")
        self.notes()

    def bind_dim(self, name: str, size: int | None) -> None:
        self.lua("wanted, typed = ...", name, "" if size is None else str(size))
        self.nvim.command("Tensorlint dims")
        self.notes()

    def panel(self, name: str) -> str:
        self.nvim.command(f"Tensorlint {name}")
        return "\n".join(until(lambda: self.nvim.funcs.getbufline(f"tensorlint://{name}", 1, "$")))

    def run_graph(self) -> str:
        self.nvim.command("silent! bwipeout tensorlint://run | let v:errmsg = ''")
        return self.panel("run")

    def run_graph_with(self, name: str, typed: str) -> str:
        self.nvim.command(f"wincmd j | Tensorlint run {name}={typed}")
        return until(
            lambda: "\n".join(self.nvim.funcs.getbufline("tensorlint://run", 1, "$")), lambda it: "given" in it
        )

    def choose_export(self, name: str) -> None:
        self.lua("wanted = ...", name)
        self.nvim.command("Tensorlint export")

    def go_to_node(self) -> None:
        self.nvim.command("Tensorlint node")

    def go_to_source(self) -> None:
        self.nvim.command("Tensorlint source")

    def cursor_line(self) -> int:
        return self.nvim.funcs.line(".")

    def is_in_sight(self, text: str) -> bool:
        line = next(number for number, written in enumerate(self.nvim.current.buffer, 1) if text in written)
        return self.nvim.funcs.foldclosed(line) == -1 and self.nvim.funcs.line("w0") <= line <= self.nvim.funcs.line(
            "w$"
        )

    def save_as_model(self, path: Path) -> None:
        self.nvim.command(f"write {path}")

    def choose_inputs(self, name: str) -> None:
        self.lua("wanted = ...", name)
        self.nvim.command("Tensorlint inputs")

    def compare_with(self, name: str) -> str:
        self.nvim.command("silent! bwipeout tensorlint://diff | let v:errmsg = ''")
        self.lua("wanted = ...", name)
        return self.panel("diff")

    def follow_problem(self, words: str) -> None:
        self.nvim.command("Tensorlint trail")
        (position,) = [index for index, item in enumerate(self.nvim.funcs.getloclist(0)) if words in item["text"]]
        self.nvim.command(f"ll {position + 1}")

    def convert_precision(self) -> str:
        return self.panel("precision")

    def restart(self) -> None:
        before = self.servers()
        self.nvim.command("Tensorlint restart")
        until(self.servers, lambda now: now and now != before)

    def log(self) -> str:
        return self.panel("log")
