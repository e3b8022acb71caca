/** Running the graph under the cursor, and showing its outputs. */
import * as vscode from "vscode";
import type { Server } from "./server";

export async function runGraph(server: Server, results: vscode.OutputChannel): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) {
    return;
  }
  const options = { location: vscode.ProgressLocation.Notification, title: "Running the graph", cancellable: true };
  const text = await vscode.window.withProgress(options, async (_, token) => {
    try {
      return (await server.execute<{ text: string }>("tensorlint.runGraph", editor, token)).text;
    } catch (error) {
      return `The graph did not run: ${error instanceof Error ? error.message : String(error)}`;
    }
  });
  results.replace(`${text}\n`);
  results.show(true);
}
