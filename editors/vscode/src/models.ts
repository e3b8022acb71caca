/** Binary models as editable text: `onnx:/dir/m.onnx.onnxtxt` reads and writes the file `/dir/m.onnx`. */
import * as fs from "node:fs";
import * as vscode from "vscode";
import { findProgram, runProgram } from "./program";

const SCHEME = "onnx";
const SUFFIX = ".onnxtxt";

function modelOf(view: vscode.Uri): vscode.Uri {
  const path = view.path.endsWith(SUFFIX) ? view.path.slice(0, -SUFFIX.length) : view.path;
  return view.with({ scheme: "file", path });
}

class ModelFiles implements vscode.FileSystemProvider {
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;
  /** The state of each model that its editor's text started from, so that a save never overwrites somebody else's. */
  private readonly revisions = new Map<string, string>();
  private readonly read = new Map<string, { revision: string; text: string }>();

  constructor(private readonly context: vscode.ExtensionContext) {}

  stat(uri: vscode.Uri): Thenable<vscode.FileStat> {
    // The model's own size would make VS Code refuse a text that is in fact small.
    return vscode.workspace.fs.stat(modelOf(uri)).then((stat) => ({ ...stat, size: 0 }));
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const model = modelOf(uri).fsPath;
    const output = await runProgram(findProgram(this.context), ["view", "--format", "json", "--", model]);
    const { revision, text } = JSON.parse(output) as { revision: string; text: string };
    this.read.set(model, { revision, text });
    if (!this.revisions.has(model)) {
      this.revisions.set(model, revision);
    }
    // A model that was only touched gives the same text, and so no event.
    vscode.workspace.textDocuments.forEach((document) => this.follow(document));
    return Buffer.from(text);
  }

  async writeFile(uri: vscode.Uri, content: Uint8Array): Promise<void> {
    const model = modelOf(uri).fsPath;
    if (!this.revisions.has(model)) {
      throw new Error("To save a model under another name, use the command tensorlint: Save Model As.");
    }
    this.revisions.set(model, await this.save(model, model, content));
    this.read.delete(model);
  }

  /** VS Code's own Save As would write the text alone, without the weights that it refers to. */
  async saveAs(): Promise<void> {
    const document = vscode.window.activeTextEditor?.document;
    if (document?.uri.scheme !== SCHEME) {
      return;
    }
    const model = modelOf(document.uri);
    const target = await vscode.window.showSaveDialog({ defaultUri: model, title: "Save as .onnx or .onnxtxt, with the weights" });
    if (target?.fsPath === model.fsPath) {
      await document.save();
    } else if (target) {
      await this.save(model.fsPath, target.fsPath, Buffer.from(document.getText()));
      await vscode.commands.executeCommand("vscode.open", target);
    }
  }

  /** Writes an edited view of `model` to `target`, and gives the model's revision after that. */
  private async save(model: string, target: string, content: Uint8Array): Promise<string> {
    const words = ["save", "--revision", this.revisions.get(model) ?? "", "--output", target, "--", model];
    return (await runProgram(findProgram(this.context), words, content)).trim();
  }

  /** A read may be for a comparison only. Its revision counts once the editor shows its text. */
  follow(document: vscode.TextDocument): void {
    const model = modelOf(document.uri).fsPath;
    const read = document.uri.scheme === SCHEME ? this.read.get(model) : undefined;
    if (read && !document.isDirty && document.getText() === read.text) {
      this.revisions.set(model, read.revision);
      this.read.delete(model);
    }
  }

  watch(uri: vscode.Uri): vscode.Disposable {
    const model = modelOf(uri).fsPath;
    const changed = () => this.changes.fire([{ type: vscode.FileChangeType.Changed, uri }]);
    fs.watchFile(model, { interval: 1000, persistent: false }, changed);
    return new vscode.Disposable(() => fs.unwatchFile(model, changed));
  }

  readDirectory(): [string, vscode.FileType][] {
    return [];
  }

  createDirectory = refuse;
  delete = refuse;
  rename = refuse;
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions("This is a view of a model. Change the .onnx file itself.");
}

function openView(model: vscode.Uri, viewColumn: vscode.ViewColumn | undefined): Thenable<unknown> {
  const view = model.with({ scheme: SCHEME, path: model.path + SUFFIX });
  return vscode.commands.executeCommand("vscode.open", view, { viewColumn, preview: false });
}

/** Makes a plain click on a model land in the text editor. */
const redirect: vscode.CustomReadonlyEditorProvider = {
  openCustomDocument: (uri) => ({ uri, dispose: () => undefined }),
  async resolveCustomEditor({ uri }, panel) {
    if (uri.scheme !== "file") {
      throw new Error("tensorlint can open only models that are files on a disk.");
    }
    await openView(uri, panel.viewColumn);
    panel.dispose();
  },
};

/** A model that was opened before VS Code knew of the extension shows only "the file is not displayed". */
async function adoptOpenModels(): Promise<void> {
  for (const { activeTab, viewColumn } of vscode.window.tabGroups.all) {
    const uri = activeTab?.input instanceof vscode.TabInputText && !activeTab.isDirty ? activeTab.input.uri : undefined;
    if (activeTab && uri?.scheme === "file" && /\.onnx$/i.test(uri.path)) {
      await vscode.window.tabGroups.close(activeTab);
      await openView(uri, viewColumn);
    }
  }
}

export function registerModels(context: vscode.ExtensionContext): vscode.Disposable {
  const files = new ModelFiles(context);
  const registered = vscode.Disposable.from(
    vscode.workspace.registerFileSystemProvider(SCHEME, files, { isCaseSensitive: true }),
    vscode.workspace.onDidOpenTextDocument((document) => files.follow(document)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => files.follow(document)),
    vscode.commands.registerCommand("tensorlint.saveModelAs", () => files.saveAs()),
    vscode.window.registerCustomEditorProvider("tensorlint.model", redirect),
  );
  void adoptOpenModels();
  return registered;
}
