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

export const fromTemplate = (id) => document.importNode(byId(id).content.firstElementChild, true);

const drawn = new WeakMap();
// Redrawing takes the keyboard's focus and any selection away, so it waits until the data changes.
export function redraw(node, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(node) === text) return;
  node.replaceChildren(...[draw(data)].flat());
  drawn.set(node, text);
}

export function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, element("thead", {}, row("th", headings)), element("tbody", {}, rows.map((cells) => row("td", cells))));
}

export const chips = (texts) => element("ul", { className: "reasons" }, texts.map((text) => element("li", {}, text)));

// Shows a refusal by its form, and takes the keyboard to the control at fault.
export function showRefusal(notice, error, culprit) {
  for (const each of notice.closest("form").elements) each.ariaInvalid = null;
  showText(notice, error?.message);
  notice.scrollIntoView({ block: "nearest" });
  if (!culprit) return;
  culprit.ariaInvalid = true;
  culprit.closest("details")?.setAttribute("open", "");
  culprit.focus();
}

export function bar(share, className = "") {
  const fill = element("i");
  fill.style.width = `${100 * share}%`;
  return element("span", { className: `bar ${className}` }, fill);
}

export const percent = (share) => (share < 0.001 && share > 0 ? "<0.1%" : `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`);
export const whole = (count) => count.toLocaleString("en");
export const when = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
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
