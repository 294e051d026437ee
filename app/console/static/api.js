// Calls to the service. The key lives in this tab alone.

export const key = {
  get: () => sessionStorage.getItem("cara-key"),
  set: (value) => (value ? sessionStorage.setItem("cara-key", value) : sessionStorage.removeItem("cara-key")),
};

export const segment = encodeURIComponent;

async function send(method, path, { query = {}, body, signal } = {}) {
  const headers = { Authorization: `Bearer ${key.get()}`, "Content-Type": "application/json" };
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, { method, headers, signal, body: JSON.stringify(body) }).catch(
    (error) => {
      throw signal?.aborted ? error : new Error("The service cannot be reached. Check that it is running.");
    },
  );
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  if (response.status === 401) dispatchEvent(new Event("key-refused"));
  const { message = `The service answered ${response.status}.`, field } = answer?.error ?? {};
  throw Object.assign(new Error(message), { status: response.status, field });
}

export const call = async (...request) => (await send(...request)).json().catch(() => null);

// A plain link could not carry the key.
export async function download(path, fileName) {
  const href = URL.createObjectURL(await (await send("GET", path)).blob());
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const explainToAdmin = (error) => (error.status === 403 ? "This view needs the admin key. Sign out, and sign in with it." : error.message);
