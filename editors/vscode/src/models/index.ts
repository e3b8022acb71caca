/** Binary models as editable text. */
import * as vscode from "vscode";
import { isEditableView, isOnDiskView, modelOf, SCHEME, viewTabs } from "./addresses";
import { Conflicts } from "./conflicts";
import { showDrafts } from "./drafts";
import { ModelFiles } from "./files";
import { Models } from "./models";
import { READ_ONLY_SCHEME, ReadOnlyViews } from "./readOnly";
import { redirect } from "./redirect";
import { followRenames } from "./renames";
import { saveModelAs, saveTextAsModel } from "./saveAs";

/** A model that was opened before VS Code knew of the extension shows only "the file is not displayed". */
async function adoptOpenModels(): Promise<void> {
  for (const { activeTab, viewColumn } of vscode.window.tabGroups.all) {
    const uri = activeTab?.input instanceof vscode.TabInputText && !activeTab.isDirty ? activeTab.input.uri : undefined;
    if (activeTab && uri?.scheme === "file" && /\.(onnx|mlmodel|pt2)$/i.test(uri.path)) {
      await vscode.window.tabGroups.close(activeTab);
      await vscode.commands.executeCommand("vscode.openWith", uri, "tensorlint.model", viewColumn);
    }
  }
}

async function saveActiveModelAs(models: Models): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  if (!document || isOnDiskView(document.uri)) {
    return;
  }
  const model = modelOf(document.uri);
  const target = await (isEditableView(document.uri) ? saveModelAs(models, model, document.getText(), model) : saveTextAsModel(models, document));
  if (target) {
    await vscode.commands.executeCommand("vscode.open", target);
  }
}

/** A closed model needs no revision, unless a draft of it is waiting. */
function forget(models: Models, document: vscode.TextDocument): void {
  const model = modelOf(document.uri);
  const editing = models.store.get(model);
  const isInATab = viewTabs().some(({ view }) => view.toString() === document.uri.toString());
  if (isEditableView(document.uri) && editing && !editing.draft && !isInATab) {
    models.store.delete(model);
    void models.releaseCopy(model, editing.revision);
  }
}

export function registerModels(context: vscode.ExtensionContext): vscode.Disposable {
  const models = new Models(context);
  const conflicts = new Conflicts(models);
  const files = new ModelFiles(models, conflicts);
  const readOnly = new ReadOnlyViews(models);
  const registered = vscode.Disposable.from(
    conflicts,
    showDrafts(models),
    vscode.workspace.registerFileSystemProvider(SCHEME, files, { isCaseSensitive: true }),
    vscode.workspace.onDidOpenTextDocument((document) => files.follow(document)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => files.follow(document)),
    vscode.workspace.onWillSaveTextDocument((event) => files.willSave(event)),
    vscode.workspace.onDidSaveTextDocument((document) => files.didSave(document)),
    vscode.workspace.onDidCloseTextDocument((document) => forget(models, document)),
    vscode.workspace.onDidRenameFiles((event) => followRenames(models, event)),
    vscode.commands.registerCommand("tensorlint.saveModelAs", () => saveActiveModelAs(models)),
    vscode.workspace.registerTextDocumentContentProvider(READ_ONLY_SCHEME, readOnly),
    vscode.workspace.onDidCloseTextDocument((document) => readOnly.forget(document)),
    vscode.commands.registerCommand("tensorlint.openPackage", (model?: vscode.Uri) => readOnly.openPackage(model)),
    vscode.window.registerCustomEditorProvider("tensorlint.model", redirect(models)),
  );
  void adoptOpenModels();
  return registered;
}
