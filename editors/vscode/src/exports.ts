/** Choosing which export a Python module shows, and following a hover's link to a node. */
import * as vscode from "vscode";
import { currentEditor } from "./editors";
import { textOf } from "./models/readOnly";
import type { Server } from "./server";

export const SHOW_NODE = "tensorlint.showNode";
const LINK = /\[Go to the node\]\((file:[^\s()#]*)#L(\d+)\)$/;

/** The answer to `tensorlint/exports`. */
interface Exports {
  all: string[];
  shown: string | null;
}

interface Offer extends vscode.QuickPickItem {
  /** An empty name for no export, and none for the newest. */
  file?: string;
}

export async function chooseExport(server: Server): Promise<void> {
  const editor = currentEditor();
  const found = editor && (await server.ask<Exports>("tensorlint/exports", editor));
  if (!editor || !found) {
    return;
  }
  const browse: Offer = { label: "Browse…" };
  const offers: Offer[] = [
    { label: "The newest", description: found.all.length === 0 ? "none in the workspace came from this file" : undefined },
    ...found.all.map((file) => ({ label: vscode.workspace.asRelativePath(file), description: file === found.shown ? "shown" : undefined, file })),
    browse,
    { label: "No export", file: "" },
  ];
  const chosen = await vscode.window.showQuickPick(offers, { title: "The export whose shapes and faults this file shows" });
  const file = chosen === browse ? (await vscode.window.showOpenDialog())?.[0]?.fsPath : chosen?.file;
  if (chosen && (chosen !== browse || file)) {
    await server.choose({ ...server.choices, exports: { ...server.choices.exports, [editor.document.uri.toString()]: file } });
  }
}

export async function showNode(model: string, line: number): Promise<void> {
  const selection = new vscode.Range(line - 1, 0, line - 1, 0);
  await vscode.window.showTextDocument(textOf(vscode.Uri.parse(model)), { selection, preview: false });
}

/** A link to a binary file would lose its line, so a command opens it. */
export function withNodeLink(hover: vscode.Hover | null | undefined): vscode.Hover | null | undefined {
  for (const content of hover?.contents ?? []) {
    const link = content instanceof vscode.MarkdownString && LINK.exec(content.value);
    if (link) {
      const words = encodeURIComponent(JSON.stringify([link[1], Number(link[2])]));
      content.value = `${content.value.slice(0, link.index)}[Go to the node](command:${SHOW_NODE}?${words})`;
      content.isTrusted = { enabledCommands: [SHOW_NODE] };
    }
  }
  return hover;
}
