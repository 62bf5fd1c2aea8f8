import { navigate } from "wouter/use-browser-location";
import { sessionToken } from "./api/session";

export const profilePath = (handle: string) => `/@${encodeURIComponent(handle)}`;
export const postPath = (id: string) => `/posts/${id}`;
export const searchPath = (query: string) => `/search?${new URLSearchParams({ q: query })}`;

let wentBack = false;
addEventListener("popstate", () => {
  wentBack = true;
});
// wouter announces its own navigations with this event.
addEventListener("pushState", () => {
  wentBack = false;
  scrollTo(0, 0);
});

/** Going back finds a screen as it was left, to its scroll position. Any other visit refreshes it. */
export function screenFetchPolicy() {
  return wentBack ? "cache-first" : "cache-and-network";
}

export function signInPath() {
  return `/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`;
}

/** Wraps an action so that a visitor who tries it is asked to sign in. */
export function onceSignedIn(action: () => void) {
  return () => (sessionToken() ? action() : navigate(signInPath()));
}
