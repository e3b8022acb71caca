/** What is known of each model that is being edited. VS Code restores unsaved text after a reload, so this lasts too. */
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

export interface Editing {
  /** The model's path. */
  model: string;
  /** The state of the model that the text started from, so that a save never overwrites somebody else's. */
  revision: string;
  /** A text that Auto Save could not put in the model, and why. */
  draft?: { text: string; reason: string };
}

export class Store {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  private readonly folder: string;
  private readonly entries = new Map<string, Editing>();

  constructor(context: vscode.ExtensionContext) {
    this.folder = path.join((context.storageUri ?? context.globalStorageUri).fsPath, "editing");
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    for (const name of fs.readdirSync(this.folder).filter((name) => name.endsWith(".json"))) {
      const entry = JSON.parse(fs.readFileSync(path.join(this.folder, name), "utf8")) as Editing;
      this.entries.set(entry.model, entry);
    }
  }

  all(): Editing[] {
    return [...this.entries.values()];
  }

  get(model: vscode.Uri): Editing | undefined {
    return this.entries.get(model.fsPath);
  }

  set(entry: Editing): void {
    const file = this.fileFor(entry.model);
    fs.writeFileSync(`${file}.partial`, JSON.stringify(entry), { mode: 0o600, flush: true });
    fs.renameSync(`${file}.partial`, file);
    this.entries.set(entry.model, entry);
    this.changes.fire();
  }

  delete(model: vscode.Uri): void {
    fs.rmSync(this.fileFor(model.fsPath), { force: true });
    this.entries.delete(model.fsPath);
    this.changes.fire();
  }

  private fileFor(model: string): string {
    return path.join(this.folder, `${createHash("sha256").update(model).digest("hex")}.json`);
  }
}
