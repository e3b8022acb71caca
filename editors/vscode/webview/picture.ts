/** The picture's page: takes neighbourhoods from the panel, and handles zooming, dragging and clicks. */
import type { FromPage, Neighbourhood } from "../src/picture/messages";
import { draw } from "./draw";

const panel = acquireVsCodeApi();
const send = (message: FromPage) => panel.postMessage(message);
const [caption, fault, canvas] = ["caption", "fault", "canvas"].map((id) => document.getElementById(id)) as [HTMLElement, HTMLElement, HTMLElement];

/** Below this, text is too small to read. */
const LEAST_FITTING_ZOOM = 0.8;

/** The user's own zoom. Until there is one, the picture shrinks a little to fit the panel. */
let chosenZoom: number | undefined;
let zoom = 1;
let shown = "";

function applyZoom(): void {
  const picture = canvas.querySelector("svg");
  if (picture) {
    const { width, height } = picture.viewBox.baseVal;
    zoom = chosenZoom ?? Math.min(1, Math.max(LEAST_FITTING_ZOOM, canvas.clientWidth / width));
    picture.setAttribute("width", String(width * zoom));
    picture.setAttribute("height", String(height * zoom));
  }
}

window.addEventListener("message", ({ data: graph }: MessageEvent<Neighbourhood>) => {
  // Drawing the same again would undo the user's scrolling.
  if (shown === (shown = JSON.stringify(graph))) {
    return;
  }
  caption.textContent = `${graph.name}: ${graph.total} nodes${graph.truncated ? ", drawn around the cursor" : ""}`;
  const pieces = (graph.fault?.message ?? "").split("`");
  fault.replaceChildren(...pieces.map((piece, index) => (index % 2 ? Object.assign(document.createElement("code"), { textContent: piece }) : piece)));
  fault.className = graph.fault?.severity ?? "";
  fault.hidden = !graph.fault;
  canvas.replaceChildren(draw(graph, (node) => send({ kind: "reveal", range: node.range })));
  applyZoom();
  canvas.querySelector(".focus")?.scrollIntoView({ block: "center", inline: "center" });
});

canvas.addEventListener(
  "wheel",
  (event) => {
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      chosenZoom = Math.min(2, Math.max(0.25, zoom * (event.deltaY < 0 ? 1.1 : 1 / 1.1)));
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
