// Asking before something that cannot be undone.

import { element, onSingleClick, showText } from "./dom.js";

// The question opens at the end of `place`, below its button, so that a double click cannot answer it.
export function askToConfirm(place, opener, { question, no, yes }, action) {
  place.querySelector(".confirm")?.remove();
  const text = element("p", { role: "alert" }, question);
  const decline = element("button", {}, no);
  const accept = element("button", { className: "danger" }, yes);
  const panel = element("div", { className: "confirm notice error row wrap" }, text, decline, accept);
  // Focusing may scroll the page, and bring an answer under the pointer after all.
  decline.onclick = onSingleClick(() => {
    panel.remove();
    opener.focus();
  });
  accept.onclick = onSingleClick(async () => {
    accept.disabled = true;
    try {
      await action();
      panel.remove();
    } catch (error) {
      showText(text, error.message);
      accept.disabled = false;
      panel.scrollIntoView({ block: "nearest" });
    }
  });
  place.append(panel);
  decline.focus();
  panel.scrollIntoView({ block: "nearest" });
}
