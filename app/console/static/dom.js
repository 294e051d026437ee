// Building the page. Text only ever goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function showText(node, text) {
  // Unchanged text is left alone, or a screen reader would read it out again.
  if (node.textContent !== (text ?? "")) node.textContent = text ?? "";
  node.hidden = !text;
}

export function bar(share, className = "") {
  const fill = element("i");
  fill.style.width = `${100 * share}%`;
  return element("span", { className: `bar ${className}` }, fill);
}

export const percent = (share) => (share < 0.001 && share > 0 ? "<0.1%" : `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// A list may be redrawn between the two clicks of a double click, and the second would then act on another venue.
export const onSingleClick = (action) => (event) => event.detail < 2 && action();

let toastTimer;
export function toast(text, ...buttons) {
  byId("toast").replaceChildren(element("p", {}, element("span", {}, text), buttons));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 10_000);
}

export function toastWithUndo(text, undo) {
  const button = element("button", {}, "Undo");
  button.onclick = onSingleClick(async () => {
    button.disabled = true;
    await undo().catch((error) => toast(error.message));
  });
  toast(text, button);
  button.focus({ preventScroll: true });
}
