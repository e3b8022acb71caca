/** The side panel that draws the graph around the cursor. */
import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import type { Server } from "../server";
import type { FromPage, Neighbourhood } from "./messages";

/** Long enough that holding an arrow key draws once. */
const PAUSE_MS = 120;
/** More would make the picture wider than a side panel. */
const NODES = 32;

export class Picture implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  /** The editor whose graph is drawn. It stays while the panel itself has the focus. */
  private editor: vscode.TextEditor | undefined;
  private timer: NodeJS.Timeout | undefined;
  private latestRequest = 0;
  private readonly listeners = vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(() => this.schedule()),
    vscode.window.onDidChangeTextEditorSelection(() => this.schedule()),
    vscode.workspace.onDidChangeTextDocument(({ document }) => document === this.editor?.document && this.schedule()),
    vscode.languages.onDidChangeDiagnostics(() => this.schedule()),
  );

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
  ) {}

  dispose(): void {
    clearTimeout(this.timer);
    this.listeners.dispose();
    this.panel?.dispose();
  }

  show(): void {
    this.editor = vscode.window.activeTextEditor ?? this.editor;
    if (this.panel) {
      this.panel.reveal(undefined, true);
      return;
    }
    const out = vscode.Uri.joinPath(this.context.extensionUri, "out");
    const where = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const panel = vscode.window.createWebviewPanel("tensorlint.picture", "Graph", where, { enableScripts: true, localResourceRoots: [out] });
    panel.webview.html = page(panel.webview, out);
    panel.webview.onDidReceiveMessage((message: FromPage) => (message.kind === "ready" ? this.draw() : this.reveal(message)));
    panel.onDidDispose(() => (this.panel = undefined));
    this.panel = panel;
  }

  private schedule(): void {
    clearTimeout(this.timer);
    if (this.panel?.visible) {
      this.timer = setTimeout(() => void this.draw(), PAUSE_MS);
    }
  }

  private async draw(): Promise<void> {
    const request = ++this.latestRequest;
    for (const editor of new Set([vscode.window.activeTextEditor, this.editor])) {
      // A request fails when an edit overtakes it, and that edit draws again.
      const graph = editor && (await this.server.ask<Neighbourhood>("tensorlint/graph", editor, { limit: NODES }).catch(() => null));
      if (graph && request === this.latestRequest) {
        this.editor = editor;
        await this.panel?.webview.postMessage(graph);
        return;
      }
    }
  }

  private async reveal({ range: { start, end } }: FromPage & { kind: "reveal" }): Promise<void> {
    if (this.editor) {
      const selection = new vscode.Range(start.line, start.character, end.line, end.character);
      await vscode.window.showTextDocument(this.editor.document, { viewColumn: this.editor.viewColumn, selection });
    }
  }
}

function page(webview: vscode.Webview, out: vscode.Uri): string {
  const nonce = randomBytes(16).toString("hex");
  const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(out, name)).toString();
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="UTF-8">
  <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
  <link rel="stylesheet" href="${address("picture.css")}">
</head>
<body>
  <header><div id="caption">Put the cursor in a graph.</div><div id="fault"></div></header>
  <main id="canvas"></main>
  <script nonce="${nonce}" src="${address("picture.js")}"></script>
</body>
</html>`;
}
