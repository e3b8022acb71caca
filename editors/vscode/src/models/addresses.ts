/** A model's text has an address of its own: `onnx:/dir/m.onnx.onnxtxt` stands for the file `/dir/m.onnx`. */
import * as vscode from "vscode";

export const SCHEME = "onnx";
const SUFFIX = ".onnxtxt";
const ON_DISK = "on-disk";

export function modelOf(view: vscode.Uri): vscode.Uri {
  const path = view.path.endsWith(SUFFIX) ? view.path.slice(0, -SUFFIX.length) : view.path;
  return view.with({ scheme: "file", path, query: "" });
}

export function viewOf(model: vscode.Uri): vscode.Uri {
  return model.with({ scheme: SCHEME, path: model.path + SUFFIX });
}

/** A read-only view of what is on disk now, to compare an edit with. */
export function onDiskViewOf(model: vscode.Uri): vscode.Uri {
  return viewOf(model).with({ query: ON_DISK });
}

export function isOnDiskView(uri: vscode.Uri): boolean {
  return uri.query === ON_DISK;
}

export function isEditableView(uri: vscode.Uri): boolean {
  return uri.scheme === SCHEME && !isOnDiskView(uri);
}

export function documentOf(model: vscode.Uri): vscode.TextDocument | undefined {
  const view = viewOf(model).toString();
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === view);
}

/** The tabs that show a model's text. */
export function viewTabs(): { tab: vscode.Tab; view: vscode.Uri }[] {
  const found = [];
  for (const tab of vscode.window.tabGroups.all.flatMap((group) => group.tabs)) {
    if (tab.input instanceof vscode.TabInputText && isEditableView(tab.input.uri)) {
      found.push({ tab, view: tab.input.uri });
    }
  }
  return found;
}

export function openView(model: vscode.Uri): Thenable<unknown> {
  return vscode.commands.executeCommand("vscode.open", viewOf(model), { preview: false });
}
