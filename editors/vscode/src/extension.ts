/** Wires the extension together. Every feature lives in the server; this finds it, starts it and shows things. */
import * as vscode from "vscode";
import { Bindings } from "./bindings";
import { compareWith } from "./compare";
import { followEditors } from "./editors";
import { chooseExport, SHOW_NODE, showNode } from "./exports";
import { chooseInputs } from "./inputs";
import { registerModels } from "./models";
import { ShortNames } from "./names";
import { openAtFirstNodes } from "./opening";
import { Picture } from "./picture/panel";
import { convertPrecision, runGraph, runGraphWith } from "./run";
import { Server } from "./server";

let running: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const server = (running = new Server(context));
  const bindings = new Bindings(server);
  const picture = new Picture(context, server);
  const names = new ShortNames(server);
  const results = vscode.window.createOutputChannel("tensorlint run");
  const commands: Record<string, () => unknown> = {
    showPicture: () => picture.show(),
    run: () => runGraph(server, results),
    runWith: () => runGraphWith(server, results),
    narrow: () => convertPrecision(server, results),
    chooseInputs: () => chooseInputs(server),
    compareWith: () => compareWith(server, results),
    chooseExport: () => chooseExport(server),
    chooseTargets: () => bindings.chooseTargets(),
    bindDim: () => bindings.bindDim(),
    toggleShortNames: () => names.toggle(),
    restart: () => server.restart(),
    showLog: () => server.log.show(),
  };
  context.subscriptions.push(
    bindings,
    picture,
    names,
    results,
    followEditors(),
    openAtFirstNodes(server),
    registerModels(context),
    vscode.commands.registerCommand(SHOW_NODE, showNode),
    ...Object.entries(commands).map(([name, command]) => vscode.commands.registerCommand(`tensorlint.${name}`, command)),
  );
  await server.startIfNeeded();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
