/** Saving an edited model under another name, with the weights that its text only refers to. */
import * as vscode from "vscode";
import { documentOf } from "./addresses";
import { messageOf, type Models } from "./models";

/** Asks for a name and writes `text` there. Gives the new file, if one was written. */
export async function saveModelAs(models: Models, model: vscode.Uri, text: string, suggestion: vscode.Uri): Promise<vscode.Uri | undefined> {
  const target = await vscode.window.showSaveDialog({ defaultUri: suggestion, title: "Save as .onnx or .onnxtxt, with the weights" });
  if (!target) {
    return undefined;
  } else if (target.fsPath === model.fsPath) {
    await documentOf(model)?.save();
    return undefined;
  }
  try {
    await models.saveAs(model, target, text);
    return target;
  } catch (error) {
    void offerText(text, messageOf(error));
    return undefined;
  }
}

/** The same for a file of ONNX text, such as an extracted part. That is saved first, since it says where its weights are. */
export async function saveTextAsModel(models: Models, document: vscode.TextDocument): Promise<vscode.Uri | undefined> {
  const defaultUri = document.uri.with({ path: document.uri.path.replace(/(\.onnxte?xt)?$/i, ".onnx") });
  const target = await vscode.window.showSaveDialog({ defaultUri, title: "Save as .onnx, with the weights" });
  if (!target || (document.isDirty && !(await document.save()))) {
    return undefined;
  }
  try {
    await models.convert(document.uri, target);
    return target;
  } catch (error) {
    void vscode.window.showErrorMessage(messageOf(error));
    return undefined;
  }
}

/** The text alone can always be kept. */
async function offerText(text: string, reason: string): Promise<void> {
  if (await vscode.window.showErrorMessage(reason, "Copy the Text to a New Tab")) {
    await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ language: "onnx", content: text }));
  }
}
