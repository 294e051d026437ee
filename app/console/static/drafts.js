// What has been typed into an editor and not yet saved. It lasts as long as the tab and its key, through any reload.

const stored = () => new Map(JSON.parse(sessionStorage.getItem("cara-drafts")));

export const draftOf = (name) => stored().get(name);

// Gives the draft that was changed last, among those whose name starts so.
export const latestDraft = (prefix) => [...stored()].findLast(([name]) => name.startsWith(prefix))?.[1];

// A draft of null is forgotten.
export function keepDraft(name, draft) {
  const drafts = stored();
  drafts.delete(name);
  if (draft) drafts.set(name, draft);
  sessionStorage.setItem("cara-drafts", JSON.stringify([...drafts]));
}

// A click may add or remove a row, which is no input.
export function whenEdited(form, listener) {
  for (const event of ["input", "change", "click"]) form.addEventListener(event, () => form.hidden || listener());
}
