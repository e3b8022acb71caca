/** Opening a binary model at its first node, with its weights and declarations folded. */
import * as vscode from "vscode";
import { isEditableView } from "./models/addresses";
import type { Position } from "./range";
import type { Server } from "./server";

/** The answer to `tensorlint/opening`. */
interface Opening {
  position: Position;
  folds: { startLine: number; endLine: number }[];
}

export function openAtFirstNodes(server: Server): vscode.Disposable {
  const seen = new WeakSet<vscode.TextDocument>();
  const arrange = async () => {
    const editor = vscode.window.activeTextEditor;
    if (!editor || !isEditableView(editor.document.uri) || seen.has(editor.document)) {
      return;
    }
    const opening = await server.ask<Opening>("tensorlint/opening", editor).catch(() => null);
    if (!opening || editor !== vscode.window.activeTextEditor || seen.has(editor.document)) {
      return;
    }
    seen.add(editor.document);
    // A link, or the user, may have put the cursor somewhere by now.
    if (editor.selection.active.isEqual(new vscode.Position(0, 0))) {
      const first = new vscode.Position(opening.position.line, opening.position.character);
      editor.selection = new vscode.Selection(first, first);
    }
    const { line } = editor.selection.active;
    const selectionLines = opening.folds.filter((fold) => line < fold.startLine || fold.endLine < line).map((fold) => fold.startLine);
    if (selectionLines.length > 0) {
      await vscode.commands.executeCommand("editor.fold", { selectionLines, levels: 1, direction: "down" });
    }
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  };
  return vscode.Disposable.from(vscode.window.onDidChangeActiveTextEditor(arrange), server.onDidConfigure(arrange));
}
