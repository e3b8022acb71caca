/** Asking for a file that goes with a model. */
import * as vscode from "vscode";

const MOST_OFFERED = 200;

export interface Wanted {
  title: string;
  /** Which of the workspace's files to offer. Any other can be browsed for. */
  glob: string;
  except?: vscode.Uri;
  /** What to call having no such file. */
  none: string;
}

interface Offer extends vscode.QuickPickItem {
  choose: () => Promise<string | undefined> | string;
}

/** Gives the file's path, an empty name for none, or nothing if the user thinks better of it. */
export async function pickFile(model: vscode.Uri, wanted: Wanted): Promise<string | undefined> {
  const folder = vscode.Uri.joinPath(model.with({ scheme: "file" }), "..");
  const beside = await vscode.workspace.findFiles(new vscode.RelativePattern(folder, wanted.glob.replace("**/", "")), null, MOST_OFFERED);
  const anywhere = await vscode.workspace.findFiles(wanted.glob, "**/{site-packages,node_modules}/**", MOST_OFFERED);
  const paths = new Set([beside, anywhere].flatMap((files) => files.map((file) => file.fsPath).sort()));
  paths.delete(wanted.except?.fsPath ?? "");
  const offers: Offer[] = [
    ...[...paths].map((path) => ({ label: vscode.workspace.asRelativePath(path), choose: () => path })),
    { label: "Browse…", choose: async () => (await vscode.window.showOpenDialog({ defaultUri: folder }))?.[0]?.fsPath },
    { label: wanted.none, choose: () => "" },
  ];
  return (await vscode.window.showQuickPick(offers, { title: wanted.title }))?.choose();
}
