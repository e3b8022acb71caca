/** The box that finds a node anywhere in the model. */
import type { Matches } from "../src/picture/messages";
import { byId, send, withText } from "./dom";

const box = byId("search") as HTMLInputElement;
const list = byId("matches");

export function showMatches(query: string, { matches, total }: Matches): void {
  if (query !== box.value || !query) {
    return;
  }
  const rows = matches.map(({ title, name, range }) => {
    const choose = withText("button", `${title} ${name}`.trim(), () => {
      list.hidden = true;
      send({ kind: "found", range });
    });
    const row = document.createElement("li");
    row.append(choose);
    return row;
  });
  const rest = total === 0 ? "Nothing has these words." : total > rows.length ? `and ${total - rows.length} more` : "";
  list.replaceChildren(...rows, ...(rest ? [withText("li", rest)] : []));
  list.hidden = false;
}

function search(): void {
  list.hidden ||= !box.value;
  if (box.value) {
    send({ kind: "search", query: box.value });
  }
}

box.addEventListener("input", search);
box.addEventListener("focus", search);
byId("canvas").addEventListener("pointerdown", () => (list.hidden = true));
document.addEventListener("keydown", (event) => {
  const buttons = list.hidden ? [] : Array.from(list.querySelectorAll("button"));
  const position = buttons.findIndex((button) => button === document.activeElement);
  if (event.key === "Escape") {
    list.hidden = true;
  } else if (event.key === "Enter" && event.target === box) {
    buttons[0]?.click();
  } else if (buttons.length > 0 && (event.key === "ArrowDown" || event.key === "ArrowUp")) {
    event.preventDefault();
    buttons[position + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  }
});
