/** Noticing that a model with unsaved edits has changed on disk, and letting the user choose what to do. */
import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import { asPlainText } from "../program";
import { documentOf, onDiskViewOf, viewOf } from "./addresses";
import type { Models } from "./models";
import { saveModelAs } from "./saveAs";

const POLL_MILLISECONDS = 1000;
const COMPARE = "Compare";
const KEEP = "Keep Edits As…";
const RELOAD = "Discard Edits and Reload";

function stampOf(file: string): string {
  const stat = fs.statSync(file, { throwIfNoEntry: false });
  return stat ? `${stat.size} ${stat.mtimeMs}` : "";
}

export class Conflicts implements vscode.Disposable {
  private readonly timer = setInterval(() => this.poll(), POLL_MILLISECONDS);
  /** Each model's size and time at the last poll, and when it was last compared with its revision. */
  private readonly seen = new Map<string, string>();
  private readonly checked = new Map<string, string>();

  constructor(private readonly models: Models) {}

  dispose(): void {
    clearInterval(this.timer);
  }

  private poll(): void {
    for (const editing of this.models.store.all()) {
      const model = vscode.Uri.file(editing.model);
      if (!editing.draft && !documentOf(model)?.isDirty) {
        continue;
      }
      const stamp = stampOf(editing.model);
      // An exporter that is still writing may yet end with the same bytes.
      const hasSettled = this.seen.get(editing.model) === stamp;
      this.seen.set(editing.model, stamp);
      if (hasSettled && this.checked.get(editing.model) !== stamp) {
        void this.check(model);
      }
    }
  }

  /** Tells the user if `model` is no longer what its text started from. */
  async check(model: vscode.Uri): Promise<void> {
    const stamp = stampOf(model.fsPath);
    this.checked.set(model.fsPath, stamp);
    const revision = this.models.store.get(model)?.revision;
    // A save of our own may finish meanwhile.
    if (revision && (await this.models.hasChangedOnDisk(model)) && this.models.store.get(model)?.revision === revision) {
      await this.ask(model);
    }
  }

  private async ask(model: vscode.Uri): Promise<void> {
    const name = asPlainText(path.basename(model.fsPath));
    while (this.models.unsavedText(model) !== undefined) {
      const exists = fs.existsSync(model.fsPath);
      const message = `${name} ${exists ? "has changed on disk" : "was moved or deleted"}, so your edits cannot be saved in it.`;
      const choice = await vscode.window.showWarningMessage(message, ...(exists ? [COMPARE, KEEP, RELOAD] : [KEEP]));
      if (choice === undefined) {
        return;
      } else if (choice === COMPARE) {
        await vscode.commands.executeCommand("vscode.diff", onDiskViewOf(model), viewOf(model), `${name}: on disk ↔ your edits`);
      } else if (choice === RELOAD) {
        return this.models.reload(model);
      } else if (await this.keepEdits(model)) {
        return;
      }
    }
  }

  /** Whether the edits are now safe in another file. */
  private async keepEdits(model: vscode.Uri): Promise<boolean> {
    const text = this.models.unsavedText(model);
    const suggestion = model.with({ path: model.path.replace(/\.onnx$/i, ".edited.onnx") });
    const target = text === undefined ? undefined : await saveModelAs(this.models, model, text, suggestion);
    if (!target) {
      return false;
    }
    if (this.models.unsavedText(model) === text && fs.existsSync(model.fsPath)) {
      await this.models.reload(model);
    }
    await vscode.commands.executeCommand("vscode.open", target);
    return true;
  }
}
