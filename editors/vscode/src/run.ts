/** Running the graph under the cursor or converting its precision, and showing what comes of it. */
import * as vscode from "vscode";
import type { Server } from "./server";

export async function runGraph(server: Server, results: vscode.OutputChannel): Promise<void> {
  const work = { command: "tensorlint.runGraph", title: "Running the graph", failure: "The graph did not run" };
  await showAnswer(server, results, work);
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
  const editor = vscode.window.activeTextEditor;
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
