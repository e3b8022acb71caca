/** The side panel that draws a model by its modules, or the graph around the cursor. */
import * as vscode from "vscode";
import { currentEditor, rangeOf } from "../editors";
import type { Server } from "../server";
import type { FromPage, Graph, Matches, ToPage } from "./messages";
import { page } from "./page";

/** Long enough that holding an arrow key draws once. */
const PAUSE_MS = 120;
/** About two layers of a transformer. */
const NODES_AROUND = 100;
const NODES_IN_OVERVIEW = 200;

export class Picture implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  /** The editor whose graph is drawn. It stays while the panel itself has the focus. */
  private editor: vscode.TextEditor | undefined;
  /** The module that is drawn. With none, the picture follows the cursor. */
  private path: string[] | undefined;
  /** Where a click in the overview has put the cursor. Any other move of it leaves the overview. */
  private revealed: vscode.Range | undefined;
  private timer: NodeJS.Timeout | undefined;
  private latestRequest = 0;
  private readonly listeners = vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor(() => this.schedule()),
    vscode.window.onDidChangeTextEditorSelection((event) => this.cursorMoved(event)),
    vscode.window.tabGroups.onDidChangeTabs(() => this.schedule()),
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
    this.editor = currentEditor() ?? this.editor;
    if (this.panel) {
      this.panel.reveal(undefined, true);
      return;
    }
    const out = vscode.Uri.joinPath(this.context.extensionUri, "out");
    const where = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const panel = vscode.window.createWebviewPanel("tensorlint.picture", "Graph", where, { enableScripts: true, localResourceRoots: [out] });
    panel.webview.html = page(panel.webview, out);
    panel.webview.onDidReceiveMessage((message: FromPage) => this.receive(message));
    panel.onDidDispose(() => {
      this.panel = undefined;
      void this.server.setNarrow(false);
    });
    this.panel = panel;
    void this.server.setNarrow(true);
  }

  private async receive(message: FromPage): Promise<void> {
    if (message.kind === "search") {
      const found = await this.ask<Matches>(this.editor, "tensorlint/search", { query: message.query });
      await this.send({ kind: "matches", query: message.query, ...(found ?? { matches: [], total: 0 }) });
      return;
    } else if (message.kind === "reveal" || message.kind === "found") {
      this.path = message.kind === "found" ? undefined : this.path;
      await this.reveal(rangeOf(message.range));
    } else if (message.kind === "ready") {
      this.path = await this.firstPath();
    } else {
      this.path = message.kind === "overview" ? message.path : undefined;
    }
    await this.draw();
  }

  /** A model that is too large to draw whole starts with its modules, unless the cursor is on a fault. */
  private async firstPath(): Promise<string[] | undefined> {
    const around = await this.graphOf(this.editor, undefined);
    const overview = around?.truncated && !around.nodes.some((node) => node.focus && node.id === around.fault?.node) ? await this.graphOf(this.editor, []) : null;
    return overview?.nodes.some((node) => node.opens) ? [] : undefined;
  }

  private cursorMoved({ textEditor, selections }: vscode.TextEditorSelectionChangeEvent): void {
    if (textEditor.document === this.editor?.document && !selections.some((selection) => this.revealed?.isEqual(selection))) {
      this.path = undefined;
    }
    this.schedule();
  }

  private schedule(): void {
    clearTimeout(this.timer);
    if (this.panel?.visible) {
      this.timer = setTimeout(() => void this.draw(), PAUSE_MS);
    }
  }

  private async draw(): Promise<void> {
    const request = ++this.latestRequest;
    if (this.editor && !isInATab(this.editor.document)) {
      this.editor = this.path = undefined;
    }
    for (const editor of new Set([currentEditor(), this.editor])) {
      const path = editor?.document === this.editor?.document ? this.path : undefined;
      const graph = await this.graphOf(editor, path);
      if (request !== this.latestRequest) {
        return;
      } else if (graph) {
        [this.editor, this.path] = [editor, path];
        return this.send({ kind: "graph", graph, isOverview: path !== undefined });
      }
    }
    if (!this.editor) {
      await this.send({ kind: "nothing" });
    }
  }

  private graphOf(editor: vscode.TextEditor | undefined, path: string[] | undefined): Promise<Graph | null> {
    return this.ask(editor, "tensorlint/graph", { flow: true, path, limit: path ? NODES_IN_OVERVIEW : NODES_AROUND });
  }

  /** A request fails when an edit overtakes it, and that edit draws again. */
  private async ask<T>(editor: vscode.TextEditor | undefined, method: string, more: object): Promise<T | null> {
    return editor ? this.server.ask<T>(method, editor, more).catch(() => null) : null;
  }

  private async send(message: ToPage): Promise<void> {
    await this.panel?.webview.postMessage(message);
  }

  private async reveal(selection: vscode.Range): Promise<void> {
    if (this.editor) {
      this.revealed = selection;
      this.editor = await vscode.window.showTextDocument(this.editor.document, { viewColumn: this.editor.viewColumn, selection });
      // VS Code scrolls sideways as if the names before the operator were shown whole.
      this.editor.revealRange(new vscode.Range(selection.start.line, 0, selection.start.line, 0));
    }
  }
}

/** VS Code keeps a document open for a while after its last tab has gone. */
function isInATab(document: vscode.TextDocument): boolean {
  const inputs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).map((tab) => tab.input);
  const uris = inputs.map((input) => (input instanceof vscode.TabInputText ? input.uri : input instanceof vscode.TabInputTextDiff ? input.modified : undefined));
  return uris.some((uri) => uri?.toString() === document.uri.toString());
}
