/** Choosing the reference that the open model is compared with, and showing the verdict. */
import type * as vscode from "vscode";
import { currentEditor } from "./editors";
import { modelOf } from "./models/addresses";
import { pickFile } from "./pickFile";
import { showAnswer } from "./run";
import type { Server } from "./server";

export async function compareWith(server: Server, results: vscode.OutputChannel): Promise<void> {
  const view = currentEditor()?.document.uri;
  if (!view) {
    return;
  }
  const file = await pickFile(view, {
    title: "The model that this one should compute the same as",
    glob: "**/*.{pt2,onnx,onnxtxt,onnxtext,mlmodel,mil,export.txt,relax.py}",
    except: view.scheme === "file" ? view : modelOf(view),
    none: "No reference",
  });
  if (file === undefined) {
    return;
  }
  await server.choose({ ...server.choices, references: { ...server.choices.references, [view.toString()]: file } });
  if (file) {
    const work = { command: "tensorlint.compareWithReference", title: "Comparing the models", failure: "The models were not compared" };
    await showAnswer(server, results, work);
  }
}
