/** The file system in which a binary model is a text. */
import * as fs from "node:fs";
import * as vscode from "vscode";
import { documentOf, isEditableView, isOnDiskView, modelOf, viewOf } from "./addresses";
import type { Conflicts } from "./conflicts";
import { messageOf, type Models, type Viewed } from "./models";

export class ModelFiles implements vscode.FileSystemProvider {
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;
  /** What was last read of each model, until its editor shows that text. */
  private readonly read = new Map<string, Viewed>();
  /** The models whose present save was started by Auto Save. */
  private readonly autoSaving = new Set<string>();
  /** The models that VS Code's own Save As has just made, each with the text that it was made from. */
  private readonly copied = new Map<string, string>();
  /** Added to a model's time, to make VS Code read it again. */
  private readonly timeShifts = new Map<string, number>();

  constructor(
    private readonly models: Models,
    private readonly conflicts: Conflicts,
  ) {}

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const model = modelOf(uri);
    if (this.models.store.get(model)?.draft && !fs.existsSync(model.fsPath)) {
      return { type: vscode.FileType.File, ctime: 0, mtime: 0, size: 0 };
    }
    const stat = await vscode.workspace.fs.stat(model);
    const mtime = stat.mtime + (this.timeShifts.get(model.fsPath) ?? 0);
    // The model's own size would make VS Code refuse a text that is in fact small.
    const shown = { ...stat, mtime, size: 0 };
    return isOnDiskView(uri) ? { ...shown, permissions: vscode.FilePermission.Readonly } : shown;
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const model = modelOf(uri);
    const draft = this.models.store.get(model)?.draft;
    if (draft && isEditableView(uri)) {
      return Buffer.from(draft.text);
    }
    const viewed = await this.models.view(model);
    if (isEditableView(uri)) {
      this.read.set(model.fsPath, viewed);
      // A model whose weights alone are new gives the same text, and so no event.
      const document = documentOf(model);
      if (document) {
        this.follow(document);
      }
    }
    return Buffer.from(viewed.text);
  }

  /** A read may be for a comparison only. Its revision counts once the editor shows its text, unchanged. */
  follow(document: vscode.TextDocument): void {
    if (!isEditableView(document.uri)) {
      return;
    }
    const model = modelOf(document.uri);
    const read = this.read.get(model.fsPath);
    const before = this.models.store.get(model);
    if (document.isDirty) {
      this.models.keepCopy(model);
    } else if (read && !before?.draft && document.getText() === read.text) {
      this.read.delete(model.fsPath);
      this.models.store.set({ model: model.fsPath, revision: read.revision });
      if (before) {
        void this.models.releaseCopy(model, before.revision);
      }
    }
  }

  willSave({ document, reason }: vscode.TextDocumentWillSaveEvent): void {
    if (reason === vscode.TextDocumentSaveReason.Manual) {
      this.autoSaving.delete(document.uri.toString());
    } else {
      this.autoSaving.add(document.uri.toString());
    }
  }

  async writeFile(uri: vscode.Uri, content: Uint8Array): Promise<void> {
    const model = modelOf(uri);
    const text = Buffer.from(content).toString();
    const isAutoSave = this.autoSaving.delete(uri.toString());
    if (text === "" && !documentOf(model)) {
      return this.copyActiveModel(model);
    } else if (this.copied.get(model.fsPath) === text) {
      return;
    }
    try {
      await this.models.save(model, text);
      this.read.delete(model.fsPath);
    } catch (error) {
      const editing = this.models.store.get(model);
      if (!isAutoSave || !editing) {
        void this.conflicts.check(model);
        throw error;
      }
      // After one error VS Code stops saving by itself, and a line that is half typed is no reason for that.
      this.models.store.set({ ...editing, draft: { text, reason: messageOf(error) } });
    }
  }

  /** VS Code's own Save As creates an empty file, and then saves the text in it. The weights must be there first. */
  private async copyActiveModel(target: vscode.Uri): Promise<void> {
    const source = vscode.window.activeTextEditor?.document;
    if (!source || !isEditableView(source.uri) || !/\.onnx$/i.test(target.path)) {
      throw new Error("To save a model under another name, use the command tensorlint: Save Model As.");
    }
    await this.models.saveAs(modelOf(source.uri), target, source.getText());
    this.copied.set(target.fsPath, source.getText());
  }

  /** The text of a copy still refers to the weights of its source, so it is read again. */
  didSave(document: vscode.TextDocument): void {
    const model = modelOf(document.uri);
    if (isEditableView(document.uri) && this.copied.delete(model.fsPath)) {
      this.timeShifts.set(model.fsPath, (this.timeShifts.get(model.fsPath) ?? 0) + 1);
      this.changes.fire([{ type: vscode.FileChangeType.Changed, uri: viewOf(model) }]);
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
