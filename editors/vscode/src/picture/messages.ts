/** What the server says of a graph (`tensorlint/graph`), and what the panel and its page tell each other. */
import type { Range } from "../range";

export type Severity = "error" | "warning" | "info" | "hint";

export interface PictureNode {
  id: number;
  kind: "node" | "constant" | "input" | "initializer" | "output" | "module";
  family: string | null;
  title: string;
  name: string;
  value: string | null;
  details: string[];
  /** The path that shows the inside of a module. */
  opens: string[] | null;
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

export interface Graph {
  name: string;
  total: number;
  truncated: boolean;
  path: string[];
  nodes: PictureNode[];
  edges: PictureEdge[];
  fault: { node: number; code: string; severity: Severity; message: string } | null;
}

/** The answer to `tensorlint/search`. */
export interface Matches {
  matches: { title: string; name: string; range: Range }[];
  total: number;
}

export type ToPage = { kind: "graph"; graph: Graph; isOverview: boolean } | { kind: "nothing" } | ({ kind: "matches"; query: string } & Matches);

export type FromPage =
  | { kind: "ready" }
  | { kind: "reveal"; range: Range }
  | { kind: "found"; range: Range }
  | { kind: "overview"; path: string[] }
  | { kind: "around" }
  | { kind: "search"; query: string };
