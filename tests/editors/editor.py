"""What the tests ask of either editor."""

import json
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tool import call

# Only a hang takes this long.
HANG_SECONDS = 90

T = TypeVar("T")


def find_tool(name: str) -> Path:
    found = shutil.which(name)
    if not found:
        raise RuntimeError(f"the editor tests need {name} on PATH: see CONTRIBUTING.md")
    return Path(found)


def until(probe: Callable[[], T], is_done: Callable[[T], object] = bool) -> T:
    """Asks `probe` until its answer will do."""
    deadline = time.monotonic() + HANG_SECONDS
    while not is_done(answer := probe()):
        assert time.monotonic() < deadline, f"still {answer!r}"
        time.sleep(0.05)
    return answer


@dataclass(frozen=True)
class Problem:
    """An error or a warning, as the editor lists it."""

    line: int
    code: str
    message: str


class Editor(ABC):
    """A real editor, used through its own keys and commands. Lines and columns count from 1."""

    #: The open file's text, as it was opened.
    opened: str
    #: The folder that holds its settings and its cache.
    home: Path

    @abstractmethod
    def open(self, path: Path) -> None: ...

    @abstractmethod
    def focus(self) -> None:
        """Comes back to the text, from a panel or another program."""

    @abstractmethod
    def go(self, line: int, column: int) -> None: ...

    @abstractmethod
    def problems(self) -> list[Problem]: ...

    @abstractmethod
    def hover(self) -> str: ...

    @abstractmethod
    def visible_hints(self) -> str: ...

    @abstractmethod
    def hidden_text(self) -> list[str]:
        """The pieces of names that take no room on the screen."""

    @abstractmethod
    def file_name(self) -> str: ...

    @abstractmethod
    def choose_action(self, title: str) -> None:
        """Picks the first code action at the cursor whose title has these words."""

    @abstractmethod
    def act(self, title: str) -> None:
        """Picks a code action, and waits for its edit."""

    @abstractmethod
    def rename(self, name: str) -> None: ...

    @abstractmethod
    def overtype(self, count: int, text: str) -> None:
        """Replaces characters at the cursor."""

    @abstractmethod
    def complete(self, typed: str, label: str) -> None:
        """Types at the cursor, and accepts the completion with this label."""

    @abstractmethod
    def undo(self) -> None: ...

    @abstractmethod
    def save(self) -> None: ...

    @abstractmethod
    def refused_save(self) -> str:
        """Saves, checks that the text stays unsaved, and gives the reason shown."""

    @abstractmethod
    def choose_target(self, name: str) -> None: ...

    @abstractmethod
    def bind_dim(self, name: str, size: int | None) -> None: ...

    @abstractmethod
    def run_graph(self) -> str: ...

    @abstractmethod
    def run_graph_with(self, name: str, typed: str) -> str:
        """Runs on a value that is typed for one input, with the focus on the last run's output."""

    @abstractmethod
    def choose_export(self, name: str) -> None: ...

    @abstractmethod
    def go_to_node(self) -> None:
        """From the name at the cursor in a Python module."""

    @abstractmethod
    def go_to_source(self) -> None: ...

    @abstractmethod
    def cursor_line(self) -> int: ...

    @abstractmethod
    def is_in_sight(self, text: str) -> bool: ...

    @abstractmethod
    def save_as_model(self, path: Path) -> None: ...

    @abstractmethod
    def choose_inputs(self, name: str) -> None:
        """Picks the file with this name as the open model's real inputs."""

    @abstractmethod
    def compare_with(self, name: str) -> str:
        """Picks the file with this name as the open model's reference, and gives the verdict."""

    @abstractmethod
    def follow_problem(self, words: str) -> None:
        """Goes to the related place with these words, of the problem at the cursor."""

    @abstractmethod
    def convert_precision(self) -> str:
        """Converts the open model to float16, and gives what is said of that."""

    @abstractmethod
    def restart(self) -> None: ...

    @abstractmethod
    def log(self) -> str: ...

    def point(self, cursor: str) -> None:
        """Moves to the `|` in `cursor`, which is otherwise a piece of the text as it was opened."""
        offset = self.opened.index(cursor.replace("|", "")) + cursor.index("|")
        self.go(self.opened.count("\n", 0, offset) + 1, offset - self.opened.rfind("\n", 0, offset))

    def await_copy_of(self, model: Path) -> None:
        """Waits until the model is copied, which happens in the background after its first edit."""
        copies = self.home / "cache" / "tensorlint" / "bases"
        revision = json.loads(call("view", model, "--format", "json").stdout)["revision"]
        until((copies / revision).exists)

    def expect(self, *codes: str) -> list[Problem]:
        """Waits until the problems have just these codes."""
        return until(self.problems, lambda found: [problem.code for problem in found] == list(codes))
