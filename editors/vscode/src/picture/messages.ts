/** What the server says of a neighbourhood (`tensorlint/graph`), and what the panel and its page tell each other. */

export type Severity = "error" | "warning" | "info" | "hint";

export interface Range {
  start: { line: number; character: number };
  end: { line: number; character: number };
}

export interface PictureNode {
  id: number;
  kind: "node" | "constant" | "input" | "initializer" | "output";
  title: string;
  name: string;
  value: string | null;
  range: Range;
  severity: Severity | null;
  focus: boolean;
  onTrail: boolean;
  hidden: number;
}

export interface PictureEdge {
  from: number;
  to: number;
  name: string;
  type: string;
  onTrail: boolean;
}

export interface Neighbourhood {
  name: string;
  total: number;
  truncated: boolean;
  nodes: PictureNode[];
  edges: PictureEdge[];
  fault: { node: number; code: string; severity: Severity; message: string } | null;
}

export type FromPage = { kind: "ready" } | { kind: "reveal"; range: Range };
