/** Choosing the real inputs that the open model is spot-checked on. */
import * as vscode from "vscode";
import type { Server } from "./server";

const MOST_OFFERED = 200;

interface Offer extends vscode.QuickPickItem {
  /** Gives the file, an empty name for made-up inputs, or nothing if the user thinks better of it. */
  choose: () => Promise<string | undefined> | string;
}

export async function chooseInputs(server: Server): Promise<void> {
  const model = vscode.window.activeTextEditor?.document.uri;
  if (!model) {
    return;
  }
  const folder = vscode.Uri.joinPath(model.with({ scheme: "file" }), "..");
  const files = await vscode.workspace.findFiles("**/*.{npz,npy}", "**/{site-packages,node_modules}/**", MOST_OFFERED);
  const isBeside = (file: vscode.Uri): number => Number(file.path.startsWith(`${folder.path}/`));
  files.sort((a, b) => isBeside(b) - isBeside(a) || a.path.localeCompare(b.path));
  const offers: Offer[] = [
    ...files.map((file) => ({ label: vscode.workspace.asRelativePath(file), choose: () => file.fsPath })),
    { label: "Browse…", choose: () => browse(folder) },
    { label: "Made-up inputs", choose: () => "" },
  ];
  const picked = await vscode.window.showQuickPick(offers, { title: "The inputs to spot-check this model on" });
  const file = await picked?.choose();
  if (file !== undefined) {
    await server.choose({ ...server.choices, realInputs: { ...server.choices.realInputs, [model.toString()]: file } });
  }
}

async function browse(folder: vscode.Uri): Promise<string | undefined> {
  const files = await vscode.window.showOpenDialog({ defaultUri: folder, filters: { "NumPy arrays": ["npz", "npy"] } });
  return files?.[0]?.fsPath;
}
