/** Choosing targets and binding dims without editing a file, and showing those choices in the status bar. */
import * as vscode from "vscode";
import type { Server } from "./server";

/** The result of `tensorlint/model`. */
interface Model {
  dims: { name: string; size: number | null; requirements: string[] }[];
  targets: string[];
  knownTargets: string[];
}

export class Bindings implements vscode.Disposable {
  private readonly status = vscode.window.createStatusBarItem("tensorlint.bindings", vscode.StatusBarAlignment.Right);

  constructor(private readonly server: Server) {
    this.status.name = "tensorlint bindings";
    this.status.tooltip = "The targets and sizes that tensorlint checks with";
    this.refresh();
  }

  dispose(): void {
    this.status.dispose();
  }

  async chooseTargets(): Promise<void> {
    const model = await this.model();
    if (!model) {
      return;
    }
    const items = model.knownTargets.map((label) => ({ label, picked: model.targets.includes(label) }));
    const picked = await vscode.window.showQuickPick(items, { canPickMany: true, title: "Frameworks to check against" });
    if (picked) {
      const targets = picked.length > 0 ? picked.map((item) => item.label) : undefined;
      await this.server.choose({ ...this.server.choices, targets });
      this.refresh();
    }
  }

  async bindDim(): Promise<void> {
    const model = await this.model();
    if (!model) {
      return;
    }
    // A dim that was bound for another model is listed too, or it could never be released.
    const elsewhere = Object.entries(this.server.choices.dims).filter(([name]) => model.dims.every((dim) => dim.name !== name));
    const dims = [...model.dims, ...elsewhere.map(([name, size]) => ({ name, size, requirements: [] }))];
    const items = dims.map((dim) => ({ label: dim.name, description: dim.size?.toString(), detail: dim.requirements.join("; ") }));
    if (items.length === 0) {
      void vscode.window.showInformationMessage("This graph has no named dims.");
      return;
    }
    const picked = await vscode.window.showQuickPick(items, { title: "The dim to bind" });
    const size =
      picked &&
      (await vscode.window.showInputBox({
        title: `The size of ${picked.label}`,
        prompt: "Leave it empty to keep the dim symbolic.",
        value: picked.description,
        validateInput: (text) => (/^\s*\d{0,15}\s*$/.test(text) ? undefined : "A size is a whole number."),
      }));
    if (picked && size !== undefined) {
      const others = Object.entries(this.server.choices.dims).filter(([name]) => name !== picked.label);
      const bound: [string, number][] = size.trim() ? [[picked.label, Number(size)]] : [];
      await this.server.choose({ ...this.server.choices, dims: Object.fromEntries([...others, ...bound]) });
      this.refresh();
    }
  }

  private async model(): Promise<Model | null> {
    const editor = vscode.window.activeTextEditor;
    const model = editor ? await this.server.ask<Model>("tensorlint/model", editor) : null;
    if (!model) {
      void vscode.window.showInformationMessage("Put the cursor in a graph first.");
    }
    return model;
  }

  private refresh(): void {
    const { targets = [], dims } = this.server.choices;
    const sizes = Object.entries(dims).map(([name, size]) => `${name}=${size}`);
    this.status.text = `tensorlint: ${[...targets, ...sizes].join(", ")}`;
    this.status.command = sizes.length > 0 ? "tensorlint.bindDim" : "tensorlint.chooseTargets";
    if (targets.length + sizes.length > 0) {
      this.status.show();
    } else {
      this.status.hide();
    }
  }
}
