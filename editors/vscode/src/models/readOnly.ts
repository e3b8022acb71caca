/** Other frameworks' binary models, as a text that cannot be edited: `model-view:/dir/m.mlmodel.mil`. */
import * as fs from "node:fs";
import * as vscode from "vscode";
import { viewOf } from "./addresses";
import { messageOf, type Models } from "./models";

export const READ_ONLY_SCHEME = "model-view";

/** The ending that gives each format's text its language. */
const SUFFIXES: Record<string, string> = { mlmodel: ".mil", mlpackage: ".mil", pt2: ".exported" };

/** The address of a model's text, if it is of such a format. */
export function readOnlyViewOf(model: vscode.Uri): vscode.Uri | undefined {
  const suffix = SUFFIXES[model.path.slice(model.path.lastIndexOf(".") + 1).toLowerCase()];
  return suffix ? model.with({ scheme: READ_ONLY_SCHEME, path: model.path + suffix }) : undefined;
}

/** A place in a binary model, such as a reference's node, is a place in its text. */
export function textOf(uri: vscode.Uri): vscode.Uri {
  if (uri.scheme !== "file") {
    return uri;
  }
  return /\.onnx$/i.test(uri.path) ? viewOf(uri) : (readOnlyViewOf(uri) ?? uri);
}

function modelOf(view: vscode.Uri): vscode.Uri {
  return view.with({ scheme: "file", path: view.path.slice(0, view.path.lastIndexOf(".")) });
}

export class ReadOnlyViews implements vscode.TextDocumentContentProvider {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;
  /** How to stop watching the model of each open view. */
  private readonly watched = new Map<string, () => void>();

  constructor(private readonly models: Models) {}

  async provideTextDocumentContent(view: vscode.Uri): Promise<string> {
    const { text } = await this.models.view(modelOf(view));
    if (!this.watched.has(view.toString())) {
      const path = modelOf(view).fsPath;
      const changed = () => this.changes.fire(view);
      fs.watchFile(path, { interval: 1000, persistent: false }, changed);
      this.watched.set(view.toString(), () => fs.unwatchFile(path, changed));
    }
    return text;
  }

  forget(document: vscode.TextDocument): void {
    this.watched.get(document.uri.toString())?.();
    this.watched.delete(document.uri.toString());
  }

  /** A package is a folder, which a click only unfolds, so it is opened by a command. */
  async openPackage(chosen: vscode.Uri | undefined): Promise<void> {
    const options = { canSelectFolders: true, openLabel: "Open Core ML Package" };
    const model = chosen ?? (await vscode.window.showOpenDialog(options))?.[0];
    if (!model) {
      return;
    }
    const view = readOnlyViewOf(model);
    try {
      if (!view) {
        throw new Error("The name of a Core ML package ends in .mlpackage.");
      }
      await this.models.readAhead(model, () => vscode.window.showTextDocument(view, { preview: false }));
    } catch (error) {
      void vscode.window.showErrorMessage(messageOf(error));
    }
  }
}
