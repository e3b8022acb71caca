/** Makes a plain click on a model land in the text editor, or on the reason why it cannot. */
import * as vscode from "vscode";
import { documentOf, viewOf } from "./addresses";
import { messageOf, type Models } from "./models";
import { readOnlyViewOf } from "./readOnly";

function pageThatSays(message: string): string {
  const escaped = message.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<!DOCTYPE html><meta http-equiv="Content-Security-Policy" content="default-src 'none'"><p role="alert">${escaped}</p>`;
}

export function redirect(models: Models): vscode.CustomReadonlyEditorProvider {
  return {
    openCustomDocument: (uri) => ({ uri, dispose: () => undefined }),
    async resolveCustomEditor({ uri: model }, panel) {
      const view = readOnlyViewOf(model) ?? viewOf(model);
      const open = () => vscode.commands.executeCommand("vscode.open", view, { viewColumn: panel.viewColumn, preview: false });
      try {
        if (model.scheme !== "file") {
          throw new Error("tensorlint can open only models that are files on a disk.");
        }
        const hasItsText = documentOf(model) !== undefined || models.store.get(model)?.draft !== undefined;
        await (hasItsText ? open() : models.readAhead(model, open));
        panel.dispose();
      } catch (error) {
        panel.webview.html = pageThatSays(messageOf(error));
      }
    },
  };
}
