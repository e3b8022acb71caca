/** The language client's life: start, restart, settings and log. */
import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient, TransportKind } from "vscode-languageclient/node";
import { withNodeLink } from "./exports";
import { READ_ONLY_SCHEME, textOf } from "./models/readOnly";
import { findProgram } from "./program";

/** Files that may hold a graph. The server tells by their content, and is silent on the rest. */
const OTHER_FILES = [
  ...["python", "cpp", "cuda-cpp", "mil", "xml", "plaintext", "log"].flatMap((language) => ["file", "untitled"].map((scheme) => ({ language, scheme }))),
  { pattern: "**/*-symbol.json", scheme: "file" },
];

function selector(): ({ language: string } | { pattern: string } | { scheme: string })[] {
  const others = vscode.workspace.getConfiguration("tensorlint").get<boolean>("otherLanguages") ? OTHER_FILES : [];
  return [{ language: "onnx" }, { scheme: READ_ONLY_SCHEME }, ...others];
}

/** What the user chose through commands. It is kept for the workspace, but in no file of it. */
export interface Choices {
  targets?: string[];
  dims: Record<string, number>;
  /** The file with real inputs, by the URI of its model. */
  realInputs?: Record<string, string>;
  /** The same for the model that it is compared with. */
  references?: Record<string, string>;
  /** The export to show, by the URI of a Python module. */
  exports?: Record<string, string | undefined>;
}

export class Server {
  readonly log = vscode.window.createOutputChannel("tensorlint", { log: true });
  private readonly configured = new vscode.EventEmitter<void>();
  /** Fires when the server has started, or has new settings. */
  readonly onDidConfigure = this.configured.event;
  private client: LanguageClient | undefined;
  private starting: Promise<void> | undefined;
  /** Why the server is not running, until the user has been told. */
  private trouble: string | undefined;
  /** Whether the text shares the window with the picture. */
  private isNarrow = false;

  constructor(private readonly context: vscode.ExtensionContext) {
    context.subscriptions.push(
      this.log,
      this.configured,
      vscode.workspace.onDidOpenTextDocument(() => this.startIfNeeded().then(() => this.tellTrouble())),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.restart()),
      vscode.workspace.onDidChangeConfiguration(async (change) => {
        if (["path", "otherLanguages"].some((key) => change.affectsConfiguration(`tensorlint.${key}`))) {
          await this.restart();
        } else if (change.affectsConfiguration("tensorlint")) {
          await this.sendSettings();
        }
      }),
    );
  }

  get choices(): Choices {
    return this.context.workspaceState.get<Choices>("choices", { dims: {} });
  }

  async choose(choices: Choices): Promise<void> {
    await this.context.workspaceState.update("choices", choices);
    await this.sendSettings();
  }

  async setNarrow(isNarrow: boolean): Promise<void> {
    this.isNarrow = isNarrow;
    await this.sendSettings();
  }

  restart(): Promise<void> {
    return (this.starting = Promise.resolve(this.starting).then(() => this.start()));
  }

  /** The server starts with the first file that may hold a graph. */
  async startIfNeeded(): Promise<void> {
    if (!this.starting && vscode.workspace.textDocuments.some((document) => vscode.languages.match(selector(), document))) {
      await this.restart();
    }
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error) => this.log.warn(`The server did not stop cleanly: ${String(error)}`));
  }

  /** Sends a request about the place where an editor's cursor is. Gives null if the server is not running. */
  async ask<T>(method: string, editor: vscode.TextEditor, more: object = {}): Promise<T | null> {
    await this.starting;
    const params = this.client?.code2ProtocolConverter.asTextDocumentPositionParams(editor.document, editor.selection.active);
    return (await this.client?.sendRequest<T | null>(method, { ...params, ...more })) ?? null;
  }

  /** Runs one of the server's commands on the model where an editor's cursor is. */
  async execute<T>(command: string, editor: vscode.TextEditor, token: vscode.CancellationToken, more: object): Promise<T> {
    await this.starting;
    if (!this.client) {
      throw new Error("the tensorlint server is not running");
    }
    const { textDocument, position } = this.client.code2ProtocolConverter.asTextDocumentPositionParams(editor.document, editor.selection.active);
    return this.client.sendRequest("workspace/executeCommand", { command, arguments: [{ uri: textDocument.uri, position, ...more }] }, token);
  }

  private settings(): object {
    const configuration = vscode.workspace.getConfiguration("tensorlint");
    const { targets, dims, realInputs, references, exports } = this.choices;
    return {
      targets: targets ?? configuration.get("targets"),
      dims: { ...configuration.get<object>("dims"), ...dims },
      inputs: configuration.get("inputs"),
      realInputs: { ...configuration.get<object>("realInputs"), ...realInputs },
      references: { ...configuration.get<object>("references"), ...references },
      exports: { ...configuration.get<object>("exports"), ...exports },
      kernels: configuration.get("kernels"),
      hints: { ...configuration.get<object>("hints"), ...(this.isNarrow ? { atLineEnd: true } : {}) },
    };
  }

  private async sendSettings(): Promise<void> {
    await this.client?.sendNotification(DidChangeConfigurationNotification.type, { settings: { tensorlint: this.settings() } });
    this.configured.fire();
  }

  private async start(): Promise<void> {
    await this.stop();
    this.trouble = undefined;
    try {
      const program = findProgram(this.context);
      this.log.info(`Starting ${program.path} (${program.reason})`);
      const client = new LanguageClient(
        "tensorlint",
        "tensorlint",
        { command: program.path, args: ["server"], transport: TransportKind.stdio },
        {
          documentSelector: selector(),
          outputChannel: this.log,
          uriConverters: { code2Protocol: (uri) => uri.toString(), protocol2Code: (uri) => textOf(vscode.Uri.parse(uri)) },
          initializationOptions: () => this.settings(),
          middleware: {
            provideHover: async (document, position, token, next) => withNodeLink(await next(document, position, token)),
            workspace: {
              configuration: ({ items }) => items.map(() => this.settings()),
              // The client's own notification would hold the settings without the user's choices.
              didChangeConfiguration: () => Promise.resolve(),
            },
          },
        },
      );
      await client.start();
      this.client = client;
      this.configured.fire();
    } catch (error) {
      this.trouble = error instanceof Error ? error.message : String(error);
      this.log.error(this.trouble);
      void this.tellTrouble();
    }
  }

  /** Somebody who only edits Python is not bothered about a program that they may not need. */
  private async tellTrouble(): Promise<void> {
    const trouble = this.trouble;
    if (trouble && vscode.workspace.textDocuments.some((document) => document.languageId === "onnx")) {
      this.trouble = undefined;
      if (await vscode.window.showErrorMessage(trouble, "Open Settings")) {
        await vscode.commands.executeCommand("workbench.action.openSettings", "tensorlint.path");
      }
    }
  }
}
