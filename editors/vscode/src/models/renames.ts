/** Making a model's tab, with its unsaved edits, follow a rename in the Explorer. */
import * as path from "node:path";
import * as vscode from "vscode";
import { modelOf, viewOf, viewTabs } from "./addresses";
import type { Models } from "./models";

export async function followRenames(models: Models, event: vscode.FileRenameEvent): Promise<void> {
  for (const { oldUri, newUri } of event.files) {
    for (const { tab, view } of viewTabs()) {
      const from = modelOf(view);
      // The model itself was renamed, or a folder that holds it.
      if (from.path === oldUri.path || from.path.startsWith(`${oldUri.path}/`)) {
        await moveTab(models, tab, from, newUri.with({ path: newUri.path + from.path.slice(oldUri.path.length) }));
      }
    }
  }
}

async function moveTab(models: Models, tab: vscode.Tab, from: vscode.Uri, to: vscode.Uri): Promise<void> {
  const editing = models.store.get(from);
  const viewColumn = tab.group.viewColumn;
  // A tab that was restored but not yet shown has no document until it is asked for.
  const old = tab.isDirty ? await vscode.workspace.openTextDocument(viewOf(from)) : undefined;
  const unsaved = old?.getText() ?? editing?.draft?.text;

  const document = await vscode.workspace.openTextDocument(viewOf(to));
  await vscode.window.showTextDocument(document, { viewColumn, preview: false });
  if (unsaved !== undefined && editing) {
    const edit = new vscode.WorkspaceEdit();
    edit.replace(document.uri, new vscode.Range(0, 0, document.lineCount, 0), withModelName(unsaved, from, to));
    models.store.set({ model: to.fsPath, revision: editing.revision });
    if (!(await vscode.workspace.applyEdit(edit))) {
      return;
    }
  }

  models.store.delete(from);
  if (old) {
    await vscode.window.showTextDocument(old, { viewColumn });
    await vscode.commands.executeCommand("workbench.action.revertAndCloseActiveEditor");
    await vscode.window.showTextDocument(document, { viewColumn });
  } else {
    const closing = viewTabs().filter(({ view }) => modelOf(view).path === from.path);
    await vscode.window.tabGroups.close(closing.map(({ tab }) => tab));
  }
}

/** The text refers to the weights inside a model by the name of its file. */
function withModelName(text: string, from: vscode.Uri, to: vscode.Uri): string {
  const entry = (model: vscode.Uri) => `"location": ${JSON.stringify(path.basename(model.fsPath))}`;
  return text.replaceAll(entry(from), () => entry(to));
}
