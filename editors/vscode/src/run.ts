/** Running the graph under the cursor or converting its precision, and showing what comes of it. */
import * as vscode from "vscode";
import { currentEditor } from "./editors";
import { pickFile } from "./pickFile";
import type { Server } from "./server";

const RUN = { command: "tensorlint.runGraph", title: "Running the graph", failure: "The graph did not run" };

/** What was last typed for each input of each model. */
const typed = new WeakMap<vscode.TextDocument, Record<string, string>>();

export async function runGraph(server: Server, results: vscode.OutputChannel): Promise<void> {
  await showAnswer(server, results, RUN);
}

/** Lists the inputs, to type a value for any of them or take them all from a file. */
export async function runGraphWith(server: Server, results: vscode.OutputChannel): Promise<void> {
  const editor = currentEditor();
  const model = editor && (await server.ask<{ inputs: { name: string; type: string }[] }>("tensorlint/model", editor));
  if (!editor || !model) {
    return;
  }
  const [run, fromFile] = [{ label: "$(play) Run" }, { label: "$(file) Run on a file…" }];
  const inputs = typed.get(editor.document) ?? {};
  typed.set(editor.document, inputs);
  for (;;) {
    const rows = model.inputs.map(({ name, type }) => ({ label: name.replaceAll("$(", "\\$("), description: `${type} = ${inputs[name] ?? "made up"}`, name, type }));
    const chosen = await vscode.window.showQuickPick<vscode.QuickPickItem>([run, ...rows, fromFile], { title: "The inputs to run the graph on" });
    const input = rows.find((row) => row === chosen);
    if (input) {
      const options = { title: `The value of ${input.name}, a ${input.type}`, prompt: "Nested lists, or nothing for a made-up value", placeHolder: "[[1, 2, 3]]" };
      const text = await vscode.window.showInputBox({ ...options, value: inputs[input.name] });
      if (text === "") {
        Reflect.deleteProperty(inputs, input.name);
      } else if (text) {
        inputs[input.name] = text;
      }
    } else if (chosen === fromFile) {
      const inputsFile = await pickFile(editor.document.uri, { title: "The file to run the graph on", glob: "**/*.{npz,npy}", none: "No file" });
      return inputsFile ? showAnswer(server, results, RUN, { inputsFile }) : undefined;
    } else {
      const current = Object.entries(inputs).filter(([name]) => model.inputs.some((declared) => declared.name === name));
      return chosen && showAnswer(server, results, RUN, { inputs: Object.fromEntries(current) });
    }
  }
}

export async function convertPrecision(server: Server, results: vscode.OutputChannel): Promise<void> {
  const to = await vscode.window.showQuickPick(["float16", "bfloat16"], { title: "The type to convert to" });
  if (to) {
    const work = { command: "tensorlint.convertPrecision", title: `Converting to ${to}`, failure: "The model was not converted" };
    await showAnswer(server, results, work, { to });
  }
}

interface Work {
  command: string;
  title: string;
  failure: string;
}

export async function showAnswer(server: Server, results: vscode.OutputChannel, work: Work, more: object = {}): Promise<void> {
  const editor = currentEditor();
  if (!editor) {
    return;
  }
  const options = { location: vscode.ProgressLocation.Notification, title: work.title, cancellable: true };
  const text = await vscode.window.withProgress(options, async (_, token) => {
    try {
      return (await server.execute<{ text: string }>(work.command, editor, token, more)).text;
    } catch (error) {
      return `${work.failure}: ${error instanceof Error ? error.message : String(error)}`;
    }
  });
  results.replace(`${text}\n`);
  results.show(true);
}
