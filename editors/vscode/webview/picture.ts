/** The picture's page: takes neighbourhoods from the panel, and handles zooming, dragging and clicks. */
import type { FromPage, Neighbourhood } from "../src/picture/messages";
import { draw } from "./draw";

const panel = acquireVsCodeApi();
const send = (message: FromPage) => panel.postMessage(message);
const [caption, fault, canvas] = ["caption", "fault", "canvas"].map((id) => document.getElementById(id)) as [HTMLElement, HTMLElement, HTMLElement];

let zoom = 1;
let shown = "";

function applyZoom(): void {
  const picture = canvas.querySelector("svg");
  picture?.setAttribute("width", String(picture.viewBox.baseVal.width * zoom));
  picture?.setAttribute("height", String(picture.viewBox.baseVal.height * zoom));
}

window.addEventListener("message", ({ data: graph }: MessageEvent<Neighbourhood>) => {
  // Drawing the same again would undo the user's scrolling.
  if (shown === (shown = JSON.stringify(graph))) {
    return;
  }
  caption.textContent = `${graph.name}: ${graph.total} nodes${graph.truncated ? ", drawn around the cursor" : ""}`;
  fault.textContent = graph.fault?.message ?? "";
  fault.className = graph.fault?.severity ?? "";
  canvas.replaceChildren(draw(graph, (node) => send({ kind: "reveal", range: node.range })));
  applyZoom();
  canvas.querySelector(".focus")?.scrollIntoView({ block: "center", inline: "center" });
});

canvas.addEventListener(
  "wheel",
  (event) => {
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      zoom = Math.min(2, Math.max(0.25, zoom * (event.deltaY < 0 ? 1.1 : 1 / 1.1)));
      applyZoom();
    }
  },
  { passive: false },
);
canvas.addEventListener("pointermove", (event) => {
  if (event.buttons === 1) {
    canvas.scrollBy(-event.movementX, -event.movementY);
  }
});

send({ kind: "ready" });
