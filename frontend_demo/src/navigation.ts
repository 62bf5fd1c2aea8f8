import { navigate, useSearch } from "wouter/use-browser-location";
import { sessionAccount } from "./api/session";

export const profilePath = (handle: string) => `/@${encodeURIComponent(handle)}`;
export const postPath = (id: string) => `/posts/${id}`;
export const tagPath = (tag: string) => `/tags/${encodeURIComponent(tag)}`;
export const listPath = (id: string) => `/lists/${id}`;
export const groupPath = (key: string) => `/groups/${key}`;
export const searchPath = (query: string) => `/search?${new URLSearchParams({ q: query })}`;

/** wouter's own hook for this decodes twice, which breaks a search for an address. */
export function useParameters() {
  return new URLSearchParams(useSearch());
}

export function signInPath() {
  return `/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`;
}

/** Wraps an action so that a visitor who tries it is asked to sign in. */
export function onceSignedIn(action: () => void) {
  return () => (sessionAccount() ? action() : navigate(signInPath()));
}
