/** What the parts of the page share. */
import type { FromPage } from "../src/picture/messages";

const panel = acquireVsCodeApi();

export function send(message: FromPage): void {
  panel.postMessage(message);
}

export function byId(id: string): HTMLElement {
  return document.getElementById(id) as HTMLElement;
}

/** An element whose content is text, never markup. */
export function withText(tag: string, textContent: string, onClick?: () => void): HTMLElement {
  return Object.assign(document.createElement(tag), { textContent, onclick: onClick ?? null });
}
