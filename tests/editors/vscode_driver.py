"""VS Code, as code-server on a loopback port, with the packaged extension, driven in Chromium."""

import json
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from editor import HANG_SECONDS, Editor, Problem, find_tool, until
from playwright.sync_api import FrameLocator, Locator, Page, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from tool import ROOT, call

PICK_MILLISECONDS = 15_000
SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.autoClosingBrackets": "never",
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "json.schemaDownload.enable": False,
    "telemetry.telemetryLevel": "off",
    "update.mode": "none",
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
OFFLINE_BROWSER = [
    *("--disable-gpu", "--disable-quic", "--no-proxy-server", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]
OFFLINE_SERVER = [
    *("--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check"),
    *("--disable-getting-started-override", "--disable-proxy"),
]


def package(vsix: Path, binary: Path | None = None) -> Path:
    words = [
        "node",
        ROOT / "editors/vscode/scripts/package.mjs",
        "--out",
        vsix,
        *(["--binary", binary] if binary else []),
    ]
    subprocess.run(words, check=True)
    return vsix


def code_server(home: Path) -> list[str | Path]:
    """conda-forge's launcher takes whichever `node` is on PATH, so its own is named here."""
    launcher = find_tool("code-server").resolve()
    entry = launcher.parents[1] / "share/code-server/out/node/entry.js"
    program = [launcher.with_name("node"), entry] if entry.exists() else [launcher]
    folders = ["--user-data-dir", home / "data", "--extensions-dir", home / "extensions"]
    return [*program, "--config", home / "config.yaml", *folders]


@contextmanager
def launch(
    home: Path, folder: Path, vsix: Path, settings: dict[str, object], trusted: bool = True
) -> Iterator["VSCode"]:
    """`home` must be fresh: VS Code brings unsaved text back from an earlier run."""
    for scope in ("User", "Machine"):
        (home / "data" / scope).mkdir(parents=True)
        (home / "data" / scope / "settings.json").write_text(json.dumps(SETTINGS | settings))
    folders = {f"XDG_{kind}_HOME": str(home / kind.lower()) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    environment = os.environ | folders | {"EXTENSIONS_GALLERY": "{}"}
    subprocess.run([*code_server(home), "--install-extension", vsix], check=True, env=environment)
    words = [*code_server(home), *OFFLINE_SERVER, *(["--disable-workspace-trust"] if trusted else [])]
    with (home / "log").open("w") as log:
        server = subprocess.Popen(words, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        address = until(lambda: re.search(r"listening on (http://127\S+)", (home / "log").read_text()))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=find_tool("chromium"), args=OFFLINE_BROWSER)
            page = browser.new_page(viewport={"width": 1280, "height": 760})
            page.set_default_timeout(HANG_SECONDS * 1000)
            page.goto(f"{address[1]}?folder={folder}")
            page.locator(".explorer-folders-view").wait_for()
            yield VSCode(page, folder, home)
    finally:
        # The extension host and the language server outlive the browser.
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def plain(texts: list[str]) -> str:
    return "\n".join(texts).replace("\N{NO-BREAK SPACE}", " ").replace("\N{ZERO WIDTH NON-JOINER}", "")


class VSCode(Editor):
    def __init__(self, page: Page, folder: Path, home: Path) -> None:
        self.page, self.folder, self.home = page, folder, home
        self.press, self.find = page.keyboard.press, page.locator

    def shown(self, selector: str) -> str:
        return plain(self.find(f"{selector}:visible").all_inner_texts())

    def row(self, label: str) -> Locator:
        name = self.find(".label-name").filter(has_text=re.compile(f"^{re.escape(label)}$"))
        return self.find(".quick-input-list .monaco-list-row:visible").filter(has=name).first

    def pick(self, typed: str, label: str) -> None:
        """A file that is still opening takes the focus, which closes the list. A user would open it again."""

        def attempt() -> bool:
            self.press("F1")
            try:
                self.find(".quick-input-box input").fill(typed, timeout=PICK_MILLISECONDS)
                self.row(label).click(timeout=PICK_MILLISECONDS)
            except PlaywrightTimeout:
                return False
            return True

        until(attempt)

    def command(self, title: str) -> None:
        self.pick(f">{title}", title)

    def notes(self) -> str:
        return until(lambda: self.shown(".notification-list-item-message"))

    def answer(self, button: str) -> None:
        """Clicks a button of a notification."""
        self.find(".notification-list-item .monaco-button:visible", has_text=button).last.click()

    def save_dialog(self, path: Path) -> None:
        box = self.find(".quick-input-box input:visible")
        until(lambda: box.count() and ".onnx" in box.input_value())
        box.fill(str(path))
        self.page.wait_for_timeout(500)
        self.press("Enter")

    def reload_window(self, unsaved: Path) -> None:
        """Reloads, and comes back to the file that has unsaved edits."""
        # VS Code backs unsaved text up a second after the last change.
        self.page.wait_for_timeout(3000)
        self.page.once("dialog", lambda dialog: dialog.accept())
        self.page.reload()
        # The list of tabs is stored less often than the text, so an earlier test's may come back, and in front.
        self.find(".tab.dirty .label-name").click()
        self.find(f'.monaco-editor[data-uri*="{unsaved}"] .view-line').first.wait_for()
        self.command("View: Close Other Editors in Group")
        until(lambda: self.find(".tabs-container .tab").count() == 1)

    def is_dirty(self) -> bool:
        return self.find(".tab.dirty").count() > 0

    def tidy(self) -> None:
        """Closes every file, and drops what is unsaved."""
        self.press("Escape")
        # By name, since a model that was just saved may open its tab while another one closes.
        names = self.find(".tabs-container .tab .label-name").all_inner_texts
        while before := names():
            self.command("View: Revert and Close Editor")
            until(lambda before=before: names() != before)
        if self.find(".notification-toast").count():
            self.command("Notifications: Clear All Notifications")

    def open(self, path: Path) -> None:
        view_suffix = {".onnx": ".onnxtxt", ".mlmodel": ".mil", ".pt2": ".exported"}.get(path.suffix.lower(), "")
        self.opened = call("view", path).stdout if view_suffix else path.read_text()
        self.pick(str(path), path.name)
        self.find(f'.monaco-editor[data-uri$="{path.name}{view_suffix}"] .view-line').first.wait_for()
        until(lambda: self.find(".tabs-container .tab").count() == 1)

    def focus(self) -> None:
        self.command("View: Focus Active Editor Group")

    def rename_in_explorer(self, path: Path, name: str) -> None:
        # The file watcher may have missed a new folder.
        self.command("Refresh Explorer")
        self.command("Explorer: Focus on Folders View")
        rows = self.find(".explorer-folders-view .monaco-list-row")
        parent = rows.filter(has_text=path.parent.name)

        def scroll_to_the_top() -> int:
            """Only the rows in sight exist, and the Explorer may still be scrolling to the open file."""
            self.find(".explorer-folders-view").hover()
            self.page.mouse.wheel(0, -10_000)
            self.press("Home")
            self.page.wait_for_timeout(500)
            return parent.count()

        until(scroll_to_the_top)
        if parent.get_attribute("aria-expanded") != "true":
            parent.click()
        rows.filter(has_text=path.name).click(button="right")
        self.press("Escape")
        self.press("F2")
        self.find(".explorer-item-edited input").fill(name)
        self.press("Enter")

    def go(self, line: int, column: int) -> None:
        # VS Code counts columns on the screen.
        column = len(self.opened.split("\n")[line - 1][: column - 1].expandtabs(4)) + 1
        self.press("F1")
        self.find(".quick-input-box input").fill(f":{line}:{column}")
        self.find(".quick-input-list .monaco-list-row:visible", has_text=f"line {line}").wait_for()
        self.press("Enter")
        self.find('[id="status.editor.selection"]', has_text=f"Ln {line}, Col {column}").wait_for()

    def problems(self) -> list[Problem]:
        if not self.find(".markers-panel:visible").count():
            self.command("View: Focus Problems (Errors, Warnings, Infos)")
            self.find(".markers-panel:visible").wait_for()
            self.press("Control+1")
        rows = self.find(".markers-panel .monaco-list-row:has(.codicon-error, .codicon-warning)").evaluate_all(
            """rows => rows.map(row => [".marker-line", ".marker-code", ".marker-message"]
                .map(part => row.querySelector(part)?.textContent ?? ""))"""
        )
        return [Problem(int(re.findall(r"\d+", line)[0]), code.strip("()"), message) for line, code, message in rows]

    def retry(self, key: str, wanted: Locator) -> None:
        """A key that comes before the server knows of the file does nothing, and a user would press it again."""

        def attempt() -> bool:
            self.press("Escape")
            for chord in key.split():
                self.press(chord)
            for _ in range(40):
                if wanted.count():
                    return True
                self.page.wait_for_timeout(50)
            return False

        until(attempt)

    def hover(self) -> str:
        self.retry("Control+k Control+i", self.find(".monaco-hover:visible .markdown-hover"))
        text = self.shown(".monaco-hover")
        self.press("Escape")
        return text

    def visible_hints(self) -> str:
        return self.shown('.editor-instance .view-line [class*="dyn-rule"]')

    def hidden_text(self) -> list[str]:
        return self.find(".editor-instance .view-line > span > span").evaluate_all(
            "spans => spans.filter(it => it.getBoundingClientRect().width < 2).map(it => it.textContent).filter(Boolean)"
        )

    def file_name(self) -> str:
        return self.shown(".tab.active .label-name")

    def choose_action(self, title: str) -> None:
        self.retry("Control+.", self.find(".action-widget .monaco-list-row", has_text=title))
        # The rows do not take a synthetic click.
        until(lambda: title in self.shown(".action-widget .monaco-list-row.focused") or self.press("ArrowDown"))
        self.press("Enter")

    def act(self, title: str) -> None:
        self.choose_action(title)
        until(self.is_dirty)

    def rename(self, name: str) -> None:
        box = self.find(".rename-box input:visible")
        self.retry("F2", box)
        box.fill(name)
        self.press("Enter")
        until(self.is_dirty)

    def overtype(self, count: int, text: str) -> None:
        for _ in range(count):
            self.press("Shift+ArrowRight")
        self.page.keyboard.insert_text(text)
        until(self.is_dirty)

    def complete(self, typed: str, label: str) -> None:
        self.page.keyboard.type(typed)
        self.retry("Control+Space", self.find(".suggest-widget.visible .monaco-list-row.focused", has_text=label))
        self.press("Enter")
        self.press("Escape")

    def undo(self) -> None:
        self.press("Control+z")
        until(self.is_dirty)

    def save(self) -> None:
        self.press("Control+s")
        until(lambda: not self.is_dirty())

    def refused_save(self) -> str:
        self.press("Control+s")
        reason = self.notes()
        assert self.is_dirty()
        return reason

    def choose_target(self, name: str) -> None:
        self.command("tensorlint: Choose Targets")
        self.row(name).click()
        self.find(".quick-input-widget .monaco-button", has_text="OK").first.click()

    def bind_dim(self, name: str, size: int | None) -> None:
        self.command("tensorlint: Bind a Dim")
        self.row(name).click()
        self.find(".quick-input-title", has_text="The size of").wait_for()
        self.find(".quick-input-box input").fill("" if size is None else str(size))
        self.press("Enter")

    def output(self) -> str:
        return self.shown(".output-view .view-line").strip()

    def run_graph(self) -> str:
        self.command("tensorlint: Run Graph")
        return until(self.output, lambda text: text and "[info]" not in text)

    def run_graph_with(self, name: str, typed: str) -> str:
        self.find(".output-view .view-line").first.click()
        self.command("tensorlint: Run Graph With…")
        self.row(name).click()
        self.find(".quick-input-title", has_text="The value of").wait_for()
        self.find(".quick-input-box input").fill(typed)
        self.press("Enter")
        self.find(".quick-input-list .monaco-list-row:visible", has_text=typed).wait_for()
        self.press("Enter")
        return until(self.output, lambda text: "given" in text)

    def choose_export(self, name: str) -> None:
        self.command("tensorlint: Choose Export")
        self.find(".quick-input-title", has_text="The export whose").wait_for()
        self.find(".quick-input-list .monaco-list-row:visible", has_text=name).first.click()

    def go_to_node(self) -> None:
        link = self.find(".monaco-hover:visible a", has_text="Go to the node")
        self.retry("Control+k Control+i", link)
        link.click()

    def go_to_source(self) -> None:
        self.command("Go to Declaration")

    def cursor_line(self) -> int:
        return int(until(lambda: re.search(r"Ln (\d+)", self.shown('[id="status.editor.selection"]')))[1])

    def is_in_sight(self, text: str) -> bool:
        return text in self.shown(".editor-instance .view-line")

    def save_as_model(self, path: Path) -> None:
        self.command("tensorlint: Save Model As")
        self.save_dialog(path)

    def choose_inputs(self, name: str) -> None:
        self.command("tensorlint: Choose Real Inputs")
        self.find(".quick-input-title", has_text="The inputs to").wait_for()
        self.find(".quick-input-box input").fill(name)
        self.find(".quick-input-list .monaco-list-row:visible", has_text=name).first.click()

    def compare_with(self, name: str) -> str:
        before = self.output()
        self.command("tensorlint: Compare With…")
        self.find(".quick-input-title", has_text="should compute the same").wait_for()
        self.find(".quick-input-box input").fill(name)
        self.find(".quick-input-list .monaco-list-row:visible", has_text=name).first.click()
        return until(self.output, lambda text: text != before and re.search("Same|Differs|Unknown", text))

    def follow_problem(self, words: str) -> None:
        self.problems()
        self.find(".markers-panel .monaco-list-row", has_text=words).dblclick()

    def convert_precision(self) -> str:
        self.command("tensorlint: Convert to Mixed Precision")
        self.row("float16").click()
        return until(self.output, lambda text: "Wrote" in text or "not converted" in text)

    def restart(self) -> None:
        self.command("tensorlint: Restart Server")
        self.command("tensorlint: Show Log")
        until(lambda: self.output().count("Starting") > 1)
        self.press("Control+1")

    def log(self) -> str:
        self.command("tensorlint: Show Log")
        return until(self.output, lambda text: "[info]" in text)

    def refusal_to_open(self, path: Path) -> str:
        self.pick(str(path), path.name)
        return (
            self.page.frame_locator("iframe.webview").frame_locator("#active-frame").get_by_role("alert").inner_text()
        )

    def picture(self) -> FrameLocator:
        self.command("tensorlint: Show Graph")
        return self.page.frame_locator("iframe.webview").frame_locator("#active-frame")
