/** Showing exporters' long names in short, except the one that the cursor is on. The server says what to hide. */
import * as vscode from "vscode";
import { rangeOf } from "./editors";
import type { Range } from "./range";
import type { Server } from "./server";

/** Lines beyond the screen that are shortened too, so that scrolling does not show them long first. */
const MARGIN_LINES = 200;
const PAUSE_MS = 50;

/** An item of `tensorlint/shortNames`. */
interface ShortName<R> {
  range: R;
  head: R;
  tail: R | null;
}

interface Shortened {
  version: number;
  lines: vscode.Range;
  names: ShortName<vscode.Range>[];
}

export class ShortNames implements vscode.Disposable {
  /** In a font of fixed width, this takes no room. */
  private readonly hidden = vscode.window.createTextEditorDecorationType({
    opacity: "0",
    letterSpacing: "-1ch",
    rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
  });
  private readonly ellipsis = vscode.window.createTextEditorDecorationType({
    before: { contentText: "…", color: new vscode.ThemeColor("descriptionForeground") },
  });
  private shortened = new WeakMap<vscode.TextEditor, Shortened>();
  private timer: NodeJS.Timeout | undefined;
  private readonly listeners: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.listeners = vscode.Disposable.from(
      vscode.window.onDidChangeVisibleTextEditors(() => this.schedule()),
      vscode.window.onDidChangeTextEditorVisibleRanges(() => this.schedule()),
      vscode.workspace.onDidChangeTextDocument(() => this.schedule()),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.paint(textEditor)),
      server.onDidConfigure(() => {
        this.shortened = new WeakMap();
        this.schedule();
      }),
    );
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(this.listeners, this.hidden, this.ellipsis).dispose();
  }

  async toggle(): Promise<void> {
    const settings = vscode.workspace.getConfiguration("tensorlint");
    await settings.update("hints.shortNames", !settings.get("hints.shortNames"), vscode.ConfigurationTarget.Global);
  }

  private schedule(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => vscode.window.visibleTextEditors.forEach((editor) => void this.fetch(editor)), PAUSE_MS);
  }

  private async fetch(editor: vscode.TextEditor): Promise<void> {
    const { document, visibleRanges } = editor;
    if (document.languageId !== "onnx" || visibleRanges.length === 0) {
      return;
    }
    const [visible, known] = [visibleRanges.reduce((all, range) => all.union(range)), this.shortened.get(editor)];
    if (known?.version === document.version && known.lines.contains(visible)) {
      return;
    }
    const { version } = document;
    const lines = new vscode.Range(Math.max(0, visible.start.line - MARGIN_LINES), 0, visible.end.line + MARGIN_LINES, 0);
    const range = { start: { line: lines.start.line, character: 0 }, end: { line: lines.end.line, character: 0 } };
    // A request fails when an edit overtakes it, and that edit asks again.
    const answer = await this.server.ask<ShortName<Range>[]>("tensorlint/shortNames", editor, { range }).catch(() => null);
    if (answer) {
      const names = answer.map(({ range, head, tail }) => ({ range: rangeOf(range), head: rangeOf(head), tail: tail && rangeOf(tail) }));
      this.shortened.set(editor, { version, lines, names });
      this.paint(editor);
    }
  }

  private paint(editor: vscode.TextEditor): void {
    const known = this.shortened.get(editor);
    if (known?.version === editor.document.version) {
      const names = known.names.filter(({ range }) => !editor.selections.some((selection) => selection.intersection(range)));
      editor.setDecorations(this.hidden, names.flatMap(({ head, tail }) => (tail ? [head, tail] : [head])));
      editor.setDecorations(this.ellipsis, names.map(({ head }) => head));
    }
  }
}
