// Who is signed in. The browser keeps one token for each account, and each tab chooses an account:
// so two tabs can be two people, and forgetting a token signs that person out of every tab.
import { makeVar } from "@apollo/client";
import { whoseToken } from "./server";

const ACCOUNT = "fanline.account";
const tokenKey = (account: string) => `fanline.token.${account}`;

/** This tab's account, by its id. */
export const sessionAccount = makeVar<string | null>(null);
/** Why the session ended, unless the person ended it in this tab. */
export const sessionEnding = makeVar("");

export function tokenOf(account: string | null) {
  return account && localStorage.getItem(tokenKey(account));
}

export function startSession({ token, user }: { token: string; user: { id: string } }) {
  localStorage.setItem(tokenKey(user.id), token);
  localStorage.setItem(ACCOUNT, user.id);
  choose(user.id, "");
}

export function endSession(account: string | null, why = "") {
  if (account) localStorage.removeItem(tokenKey(account));
  if (sessionAccount() === account) choose(null, why);
}

/** Whether this tab has been anyone. If it has signed out since, it does not become someone else. */
export function hasHadSession() {
  return sessionStorage.getItem(ACCOUNT) !== null;
}

/** A new tab starts as whoever signed in last. */
export async function resumeSession() {
  await adoptBareToken();
  const account = sessionStorage.getItem(ACCOUNT) ?? localStorage.getItem(ACCOUNT);
  if (tokenOf(account)) choose(account, "");
  addEventListener("storage", noticeSignOut);
  // A page that comes back from the browser's history has heard no events.
  addEventListener("pageshow", noticeSignOut);
}

function noticeSignOut() {
  if (sessionAccount() && !tokenOf(sessionAccount()))
    choose(null, "Your session was ended in another tab.");
}

function choose(account: string | null, ending: string) {
  sessionStorage.setItem(ACCOUNT, account ?? "");
  sessionEnding(ending);
  sessionAccount(account);
}

/** The first release kept a token without its account. */
async function adoptBareToken() {
  const key = "fanline.token";
  const token = sessionStorage.getItem(key) ?? localStorage.getItem(key);
  const user = token && (await whoseToken(token));
  if (token && user) startSession({ token, user });
  if (user === undefined) return;
  sessionStorage.removeItem(key);
  localStorage.removeItem(key);
}
