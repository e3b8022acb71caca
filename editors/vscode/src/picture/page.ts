/** The HTML of the picture's page. All that comes from a model is added by its script, as text. */
import { randomBytes } from "node:crypto";
import * as vscode from "vscode";

export function page(webview: vscode.Webview, out: vscode.Uri): string {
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
  <header>
    <div id="tools">
      <button id="overview" title="The whole model, by its modules">Overview</button>
      <button id="around" title="The nodes around the cursor">At Cursor</button>
      <input id="search" type="search" placeholder="Find a node" aria-label="Find a node">
      <button id="smaller" title="Zoom out" aria-label="Zoom out">−</button>
      <button id="larger" title="Zoom in" aria-label="Zoom in">+</button>
      <button id="fit" title="Fit the picture to the panel">Fit</button>
    </div>
    <ul id="matches" hidden></ul>
    <nav id="caption"></nav>
    <div id="fault"></div>
  </header>
  <main id="canvas"></main>
  <script nonce="${nonce}" src="${address("picture.js")}"></script>
</body>
</html>`;
}
