/** The picture's page: shows the graphs that the panel sends, and tells it of clicks. */
import type { Graph, PictureNode, ToPage } from "../src/picture/messages";
import { byId, send, withText } from "./dom";
import { draw } from "./draw";
import { showMatches } from "./search";
import { applyZoom, forgetFit } from "./viewport";

const [caption, fault, canvas] = [byId("caption"), byId("fault"), byId("canvas")];

let shown = "";
/** The module that is drawn, or nothing while the picture follows the cursor. */
let shownPath: string | undefined;

function pick(node: PictureNode): void {
  send(node.opens ? { kind: "overview", path: node.opens } : { kind: "reveal", range: node.range });
}

/** The way down to the module that is drawn, each step a link. */
function crumbs(graph: Graph): (HTMLElement | string)[] {
  const links = [graph.name || "model", ...graph.path].map((step, depth) => withText("button", step, () => send({ kind: "overview", path: graph.path.slice(0, depth) })));
  return [...links.flatMap((link, depth) => (depth === 0 ? [link] : [" › ", link])), graph.truncated ? " (only its start is drawn)" : ""];
}

function showFault(graph: Graph | undefined): void {
  const pieces = (graph?.fault?.message ?? "").split("`");
  fault.replaceChildren(...pieces.map((piece, index) => (index % 2 ? withText("code", piece) : piece)));
  fault.className = graph?.fault?.severity ?? "";
  fault.hidden = !graph?.fault;
}

function showGraph(graph: Graph, isOverview: boolean): void {
  const whole = `${graph.name}: ${graph.total} nodes${graph.truncated ? ", drawn around the cursor" : ""}`;
  caption.replaceChildren(...(isOverview ? crumbs(graph) : [whole]));
  byId("overview").ariaPressed = String(isOverview);
  byId("around").ariaPressed = String(!isOverview);
  showFault(graph);
  const path = isOverview ? JSON.stringify(graph.path) : undefined;
  const { scrollLeft, scrollTop } = canvas;
  canvas.replaceChildren(draw(graph, pick));
  if (path !== shownPath) {
    forgetFit();
  }
  applyZoom();
  if (isOverview && path === shownPath) {
    canvas.scrollTo(scrollLeft, scrollTop);
  } else {
    const first = isOverview ? (canvas.querySelector(".box.error, .box.warning") ?? canvas.querySelector(".box.input")) : canvas.querySelector(".focus");
    first?.scrollIntoView({ block: "center", inline: "center" });
  }
  shownPath = path;
}

function showNothing(): void {
  caption.textContent = "Put the cursor in a graph.";
  showFault(undefined);
  canvas.replaceChildren();
}

window.addEventListener("message", ({ data: message }: MessageEvent<ToPage>) => {
  if (message.kind === "matches") {
    showMatches(message.query, message);
    return;
  }
  // Drawing the same again would undo the user's scrolling.
  const text = JSON.stringify(message);
  if (text === shown) {
    return;
  }
  shown = text;
  if (message.kind === "graph") {
    showGraph(message.graph, message.isOverview);
  } else {
    showNothing();
  }
});

byId("overview").addEventListener("click", () => send({ kind: "overview", path: [] }));
byId("around").addEventListener("click", () => send({ kind: "around" }));
showNothing();
send({ kind: "ready" });
