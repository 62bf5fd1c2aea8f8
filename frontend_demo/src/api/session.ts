// A tab keeps its own token, so that two tabs can be two people. A new tab starts with the latest.
import { makeVar } from "@apollo/client";

const KEY = "fanline.token";

export const sessionToken = makeVar<string | null>(null);

export function startSession(token: string) {
  sessionStorage.setItem(KEY, token);
  localStorage.setItem(KEY, token);
  sessionToken(token);
}

/** Does nothing to a session that has moved on to another token. */
export function endSession(token = sessionToken()) {
  for (const storage of [sessionStorage, localStorage]) {
    if (storage.getItem(KEY) === token) storage.removeItem(KEY);
  }
  if (sessionToken() === token) sessionToken(null);
}

const saved = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
if (saved) startSession(saved);
