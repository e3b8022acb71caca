/** Zooming and dragging the picture. */
import { byId } from "./dom";

/** Below this, text is too small to read. */
const LEAST_READABLE_ZOOM = 0.8;
const STEP = 1.25;
/** A pointer that moves further while it is down drags, and does not click. */
const CLICK_PIXELS = 4;

const canvas = byId("canvas");
/** The user's own zoom. Until there is one, the picture shrinks a little to fit the panel. */
let chosenZoom: number | undefined;
let zoom = 1;
let dragged = 0;

function size(): { width: number; height: number } {
  return canvas.querySelector("svg")?.viewBox.baseVal ?? { width: 1, height: 1 };
}

export function applyZoom(): void {
  const { width, height } = size();
  zoom = chosenZoom ?? Math.min(1, Math.max(LEAST_READABLE_ZOOM, canvas.clientWidth / width));
  canvas.querySelector("svg")?.setAttribute("width", String(width * zoom));
  canvas.querySelector("svg")?.setAttribute("height", String(height * zoom));
}

/** A zoom that fitted one picture would not suit the next. */
export function forgetFit(): void {
  chosenZoom = chosenZoom !== undefined && chosenZoom < LEAST_READABLE_ZOOM / STEP ? undefined : chosenZoom;
}

/** What is in the middle of the panel stays there. */
function zoomTo(wanted: number): void {
  const [x, y] = [canvas.scrollLeft + canvas.clientWidth / 2, canvas.scrollTop + canvas.clientHeight / 2];
  chosenZoom = Math.min(2, Math.max(0.03, wanted));
  const growth = chosenZoom / zoom;
  applyZoom();
  canvas.scrollTo(x * growth - canvas.clientWidth / 2, y * growth - canvas.clientHeight / 2);
}

byId("larger").addEventListener("click", () => zoomTo(zoom * STEP));
byId("smaller").addEventListener("click", () => zoomTo(zoom / STEP));
byId("fit").addEventListener("click", () => zoomTo(Math.min(1, canvas.clientWidth / size().width, canvas.clientHeight / size().height)));
window.addEventListener("resize", applyZoom);

canvas.addEventListener(
  "wheel",
  (event) => {
    if (event.ctrlKey || event.metaKey) {
      event.preventDefault();
      zoomTo(zoom * (event.deltaY < 0 ? 1.1 : 1 / 1.1));
    }
  },
  { passive: false },
);
canvas.addEventListener("pointerdown", () => (dragged = 0));
canvas.addEventListener("pointermove", (event) => {
  if (event.buttons === 1) {
    dragged += Math.hypot(event.movementX, event.movementY);
    canvas.scrollBy(-event.movementX, -event.movementY);
  }
});
// A box moves with the pointer, so a drag that starts on one also ends on it.
canvas.addEventListener("click", (event) => dragged > CLICK_PIXELS && event.stopPropagation(), { capture: true });
