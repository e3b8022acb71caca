/** Reading and writing binary models through the tensorlint program, each against the revision that it was read at. */
import * as vscode from "vscode";
import { findProgram, runProgram } from "../program";
import { documentOf, openView } from "./addresses";
import { Store } from "./store";

export interface Viewed {
  revision: string;
  text: string;
}

export class Models {
  readonly store: Store;
  /** The copy that is being made, or was made, of each revision that has unsaved edits. */
  private readonly copies = new Map<string, Promise<unknown>>();
  /** The texts that were read for an editor that is being opened. */
  private readonly readForOpening = new Map<string, Viewed>();

  constructor(private readonly context: vscode.ExtensionContext) {
    this.store = new Store(context);
  }

  async view(model: vscode.Uri): Promise<Viewed> {
    const read = this.readForOpening.get(model.fsPath);
    return read ?? (JSON.parse(await this.run(["view", "--format", "json", "--", model.fsPath])) as Viewed);
  }

  /** Reads `model` and then calls `open`. VS Code would hide why a model cannot be read behind "unexpected error". */
  async readAhead(model: vscode.Uri, open: () => Thenable<unknown>): Promise<void> {
    this.readForOpening.set(model.fsPath, await this.view(model));
    try {
      await open();
    } finally {
      this.readForOpening.delete(model.fsPath);
    }
  }

  /** The text of `model` that is not in its file, if there is any. */
  unsavedText(model: vscode.Uri): string | undefined {
    const document = documentOf(model);
    return document?.isDirty ? document.getText() : this.store.get(model)?.draft?.text;
  }

  async save(model: vscode.Uri, text: string): Promise<void> {
    const before = this.revisionOf(model);
    const revision = await this.saveAs(model, model, text);
    this.copies.delete(before);
    this.store.set({ model: model.fsPath, revision });
  }

  /** Writes an edited view of `model` to `target`, with its weights. Gives the revision of `model` after that. */
  async saveAs(model: vscode.Uri, target: vscode.Uri, text: string): Promise<string> {
    const revision = this.revisionOf(model);
    await this.copies.get(revision);
    const words = ["save", "--revision", revision, "--output", target.fsPath, "--", model.fsPath];
    return (await this.run(words, Buffer.from(text))).trim();
  }

  async convert(source: vscode.Uri, target: vscode.Uri): Promise<void> {
    await this.run(["convert", "--", source.fsPath, target.fsPath]);
  }

  async hasChangedOnDisk(model: vscode.Uri): Promise<boolean> {
    return (await this.run(["revision", "status", "--", model.fsPath, this.revisionOf(model)])).trim() === "changed";
  }

  /** Has the model copied, so that an edit keeps its weights whatever happens to the file. */
  keepCopy(model: vscode.Uri): void {
    const revision = this.store.get(model)?.revision;
    if (revision !== undefined && !this.copies.has(revision)) {
      // Without a copy, editing and saving still work. Only a save after a change on disk does not, and says so.
      this.copies.set(revision, this.run(["revision", "keep", "--", model.fsPath, revision]).catch(() => undefined));
    }
  }

  async releaseCopy(model: vscode.Uri, revision: string): Promise<void> {
    await this.copies.get(revision);
    if (this.copies.delete(revision)) {
      await this.run(["revision", "release", "--", model.fsPath, revision]);
    }
  }

  /** Gives up the edits of `model`, and shows what is on disk. */
  async reload(model: vscode.Uri): Promise<void> {
    this.dropDraft(model);
    await openView(model);
    await vscode.commands.executeCommand("workbench.action.files.revert");
  }

  dropDraft(model: vscode.Uri): void {
    const editing = this.store.get(model);
    if (editing?.draft) {
      this.store.set({ model: editing.model, revision: editing.revision });
    }
  }

  private revisionOf(model: vscode.Uri): string {
    const editing = this.store.get(model);
    if (!editing) {
      throw new Error("It is not known which version of the model this text was made from. Copy your edits, and revert the file.");
    }
    return editing.revision;
  }

  private async run(words: string[], input?: Uint8Array): Promise<string> {
    return runProgram(findProgram(this.context), words, input);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
