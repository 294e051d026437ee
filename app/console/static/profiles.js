// Reading a user, and changing which place types they like.

import { call, segment } from "./api.js";

// Gives null for a user who is not stored. The list is asked, since the browser would log a 404 as an error.
export async function fetchUser(id, signal) {
  const { items: [first] } = await call("GET", "users", { query: { prefix: id, limit: 1 }, signal });
  return first?.id === id ? call("GET", `users/${segment(id)}`, { signal }) : null;
}

export const likedTypes = (user) => user?.likes?.place_types ?? [];

// A PUT replaces the whole profile, so it is read afresh: the user's own app may have changed it since it was shown.
export async function saveLike(id, type, liked) {
  const user = await fetchUser(id);
  const others = likedTypes(user).filter((each) => each !== type);
  const likes = { ...user?.likes, place_types: liked ? [...others, type] : others };
  return call("PUT", `users/${segment(id)}`, { body: { likes, dislikes: user?.dislikes, home: user?.home } });
}

export const eraseUser = (id) => call("DELETE", `users/${segment(id)}`);
