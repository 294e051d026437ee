// Calls to the service. The key lives in this tab alone.

export const key = {
  get: () => sessionStorage.getItem("cara-key"),
  set: (value) => (value ? sessionStorage.setItem("cara-key", value) : sessionStorage.removeItem("cara-key")),
};

export const segment = encodeURIComponent;

export async function call(method, path, { query = {}, body, signal } = {}) {
  const headers = { Authorization: `Bearer ${key.get()}`, "Content-Type": "application/json" };
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, { method, headers, signal, body: JSON.stringify(body) }).catch(
    (error) => {
      throw signal?.aborted ? error : new Error("The service cannot be reached. Check that it is running.");
    },
  );
  const answer = await response.json().catch(() => null);
  if (response.status === 401) dispatchEvent(new Event("key-refused"));
  if (!response.ok) {
    const { message = `The service answered ${response.status}.`, field } = answer?.error ?? {};
    throw Object.assign(new Error(message), { status: response.status, field });
  }
  return answer;
}
