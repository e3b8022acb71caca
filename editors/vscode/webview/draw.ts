/** Lays a graph out and draws it as SVG. Names go in as text nodes, never as markup. */
import { Graph as Plan, layout } from "@dagrejs/dagre";
import type { Graph, PictureNode } from "../src/picture/messages";

/** The advance of one character at the font size in picture.css. */
const CHARACTER = 6.7;
const LINE = 15;
const PADDING = 3;
const LONGEST_DETAIL = 34;

interface Point {
  x: number;
  y: number;
}

function element(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  made.append(...children);
  return made;
}

/** Exporters' names differ at their ends. */
function shortened(name: string): string {
  const characters = [...name.replace(/_output_0$/, "")];
  const end = characters.slice(-21).join("");
  return characters.length > 22 ? `…${end.replace(/^[^/.]*[/.](?=.{8})/, "")}` : characters.join("");
}

/** A long type is broken after a comma, since the widest label sets the width of its whole column. */
function wrapped(type: string): string[] {
  return type.length > 24 ? (type.match(/.{1,22}(,|$)|.{1,22}/g) ?? []) : [type];
}

interface Line {
  text: string;
  role: "title" | "name" | "detail";
}

function linesOf(node: PictureNode): Line[] {
  const title = (node.kind === "module" ? `▸ ${node.title}` : shortened(node.title)) + (node.hidden > 0 ? ` +${node.hidden}` : "");
  const details = [...node.details, ...(node.value ? [node.value] : [])];
  return [
    { text: title, role: "title" },
    ...(node.name === node.title ? [] : [{ text: shortened(node.name), role: "name" as const }]),
    ...details.map((text) => ({ text: text.length > LONGEST_DETAIL ? `${text.slice(0, LONGEST_DETAIL - 1)}…` : text, role: "detail" as const })),
  ];
}

function sizeOf(lines: string[], side = 0, top = 0): { width: number; height: number } {
  return { width: Math.max(0, ...lines.map((line) => line.length)) * CHARACTER + 2 * side, height: lines.length * LINE + 2 * top };
}

/** A curve that starts and ends on the route and rounds its corners. */
function curve(points: Point[]): string {
  const steps = points.map((point, index) => {
    const next = points[index + 1];
    if (index === 0 || !next) {
      return `${index === 0 ? "M" : "L"}${point.x},${point.y}`;
    }
    return `Q${point.x},${point.y} ${(point.x + next.x) / 2},${(point.y + next.y) / 2}`;
  });
  return steps.join(" ");
}

function arrowhead(id: string): SVGElement {
  const attributes = { id, viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, markerUnits: "userSpaceOnUse", orient: "auto" };
  return element("marker", attributes, element("path", { d: "M0,0 L8,4 L0,8 z" }));
}

export function draw(graph: Graph, onPick: (node: PictureNode) => void): SVGElement {
  const plan = new Plan({ multigraph: true });
  const whole = { nodesep: 18, ranksep: 20, edgesep: 12, marginx: 16, marginy: 16, width: 0, height: 0 };
  plan.setGraph(whole);
  const labelled = new Set<string>();
  const boxes = graph.nodes.map((node) => {
    const lines = linesOf(node);
    const box = { x: 0, y: 0, ...sizeOf(lines.map((line) => line.text), 9, PADDING) };
    plan.setNode(String(node.id), box);
    return { node, lines, box };
  });
  const routes = graph.edges.map((edge, index) => {
    // A value with several readers gets its type once.
    const key = `${edge.from} ${edge.type}`;
    const label = edge.onTrail || !labelled.has(key) ? wrapped(edge.type) : [];
    labelled.add(key);
    const route = { x: 0, y: 0, ...sizeOf(label), labelpos: "c" as const, points: [] as Point[] };
    plan.setEdge(String(edge.from), String(edge.to), route, String(index));
    return { edge, label, route };
  });
  layout(plan);

  const edges = routes.map(({ edge, label, route }) =>
    element(
      "g",
      { class: edge.onTrail ? "edge trail" : "edge" },
      element("title", {}, `${edge.name}: ${edge.type}`),
      element("path", { d: curve(route.points), "marker-end": edge.onTrail ? "url(#trail-head)" : "url(#head)" }),
      element("rect", { x: route.x - route.width / 2, y: route.y - route.height / 2, width: route.width, height: route.height }),
      ...label.map((line, index) => element("text", { x: route.x, y: route.y - route.height / 2 + (index + 0.5) * LINE }, line)),
    ),
  );
  const nodes = boxes.map(({ node, lines, box }) => {
    const classes = ["box", node.kind, node.family, node.severity, node.focus && "focus", node.onTrail && "trail"].filter(Boolean).join(" ");
    const outline = { x: -box.width / 2, width: box.width, height: box.height, rx: node.kind === "node" || node.kind === "module" ? 3 : 10 };
    const neighbours = node.hidden > 0 ? [`${node.hidden} more neighbours`] : [];
    const drawn = element(
      "g",
      { class: classes, transform: `translate(${box.x},${box.y - box.height / 2})`, tabindex: 0, role: "link" },
      element("title", {}, [node.name, ...node.details, ...neighbours].join("\n")),
      element("rect", { ...outline, class: "body" }),
      element("rect", { ...outline, class: "band", height: lines.length > 1 ? LINE + PADDING : box.height }),
      element("rect", { ...outline, class: "frame" }),
      ...lines.map(({ text, role }, index) => element("text", { class: role, y: PADDING + (index + 0.5) * LINE }, text)),
    );
    drawn.addEventListener("click", () => onPick(node));
    drawn.addEventListener("keydown", (event) => event.key === "Enter" && onPick(node));
    return drawn;
  });
  const viewBox = graph.nodes.length > 0 ? `0 0 ${whole.width} ${whole.height}` : "0 0 1 1";
  return element("svg", { viewBox, class: graph.fault?.severity ?? "" }, arrowhead("head"), arrowhead("trail-head"), ...edges, ...nodes);
}
