/** Which editor a command is about, and going to a place in one. */
import * as vscode from "vscode";
import type { Range } from "./range";

let lastEditor = vscode.window.activeTextEditor;

export function followEditors(): vscode.Disposable {
  return vscode.window.onDidChangeActiveTextEditor((editor) => {
    if (editor && editor.document.uri.scheme !== "output") {
      lastEditor = editor;
    }
  });
}

/** The active editor. While the picture or an output has the focus, the one that had it before. */
export function currentEditor(): vscode.TextEditor | undefined {
  const active = vscode.window.activeTextEditor;
  if (active && active.document.uri.scheme !== "output") {
    return active;
  }
  return vscode.window.visibleTextEditors.find((editor) => editor.document === lastEditor?.document);
}

export function rangeOf({ start, end }: Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}
