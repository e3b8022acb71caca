/** Telling the user of texts that Auto Save has kept, but could not put in their models. */
import * as path from "node:path";
import * as vscode from "vscode";
import { asPlainText } from "../program";
import { isEditableView, modelOf, openView, viewTabs } from "./addresses";
import type { Models } from "./models";

const OPEN = "Open";
const DISCARD = "Discard";

/** A status bar item for the active editor's draft, and a notice for one that no tab shows. */
export function showDrafts(models: Models): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("tensorlint.draft", vscode.StatusBarAlignment.Left);
  item.text = "$(warning) Model not written yet";
  item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  const update = () => {
    const uri = vscode.window.activeTextEditor?.document.uri;
    const draft = uri && isEditableView(uri) ? models.store.get(modelOf(uri))?.draft : undefined;
    item.tooltip = `Your text is kept, and Auto Save tries again after the next change. ${draft?.reason}`;
    if (draft) {
      item.show();
    } else {
      item.hide();
    }
  };
  update();
  for (const editing of models.store.all()) {
    void remindIfHidden(models, vscode.Uri.file(editing.model));
  }
  const onTabs = vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
    for (const { input } of closed) {
      if (input instanceof vscode.TabInputText && isEditableView(input.uri)) {
        void remindIfHidden(models, modelOf(input.uri));
      }
    }
  });
  return vscode.Disposable.from(item, onTabs, models.store.onDidChange(update), vscode.window.onDidChangeActiveTextEditor(update));
}

async function remindIfHidden(models: Models, model: vscode.Uri): Promise<void> {
  if (!models.store.get(model)?.draft || viewTabs().some(({ view }) => modelOf(view).fsPath === model.fsPath)) {
    return;
  }
  const message = `${asPlainText(path.basename(model.fsPath))} has edits that could not be written to it.`;
  const choice = await vscode.window.showWarningMessage(message, OPEN, DISCARD);
  if (choice === OPEN) {
    await openView(model);
  } else if (choice === DISCARD) {
    models.dropDraft(model);
  }
}
