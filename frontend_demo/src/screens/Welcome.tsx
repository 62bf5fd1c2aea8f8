import { useQuery } from "@apollo/client/react";
import { useEffect, useState } from "react";
import { Link, Redirect } from "wouter";
import { useChange } from "../api/changes";
import { type ClientConfig, type Credentials, fetchConfig } from "../api/server";
import { startSession } from "../api/session";
import { Field, Form } from "../components/Form";
import { Avatar, Name } from "../components/Identity";
import { SessionEnding, useTitle } from "../components/Screen";
import { toastError } from "../components/Toast";
import { AccountDocument, SignInDocument, SignUpDocument } from "../generated/graphql";
import logo from "../logo.svg";
import { useParameters } from "../navigation";
import { useSession } from "../Session";
import { typedHandle } from "../text";

export function Welcome({ mode }: { mode: "sign-in" | "sign-up" }) {
  const change = useChange();
  const { isSignedIn } = useSession();
  const parameters = useParameters();
  const [config, setConfig] = useState<ClientConfig>();
  useEffect(() => void fetchConfig().then(setConfig), []);
  useTitle(mode === "sign-in" ? "Sign in" : "Sign up");

  const next = parameters.get("next") ?? "";
  // Only a path of this site: two slashes would begin a host's name.
  if (isSignedIn) return <Redirect to={/^\/[\w@]/.test(next) ? next : "/"} replace />;
  const keepingNext = (path: string) => (next ? `${path}?${parameters}` : path);

  async function signIn(input: Credentials) {
    startSession((await change(SignInDocument, { input })).session);
  }

  async function signUp(value: (name: string) => string) {
    const input = { ...credentials(value), displayName: value("displayName") || null };
    startSession((await change(SignUpDocument, { input })).session);
  }

  return (
    <main className="welcome">
      <section className="pitch">
        <p className="brand">
          <img src={logo} alt="" /> Fanline
        </p>
        <p className="headline">Everyone you follow, in order, as it happens.</p>
        <Link href="/explore">Look around first</Link>
      </section>
      {mode === "sign-in" ? (
        <section className="entrance" key={mode}>
          <h1>Sign in</h1>
          <SessionEnding />
          {!!config?.demoAccounts.length && (
            <fieldset className="demo-accounts">
              <legend>
                Try a demo account. Open a second tab as someone else to watch posts arrive.
              </legend>
              {config.demoAccounts.map((account) => (
                <DemoAccount
                  key={account.handle}
                  handle={account.handle}
                  onClick={() => signIn(account).catch(toastError)}
                />
              ))}
            </fieldset>
          )}
          <Form action="Sign in" onSubmit={(value) => signIn(credentials(value))}>
            <Field {...HANDLE} />
            <Field {...PASSWORD} autoComplete="current-password" />
          </Form>
          {config?.signUp && (
            <p>
              New here? <Link href={keepingNext("/sign-up")}>Create an account</Link>
            </p>
          )}
        </section>
      ) : (
        <section className="entrance" key={mode}>
          <h1>Create an account</h1>
          <Form action="Sign up" unique="handle" onSubmit={signUp}>
            <Field {...HANDLE} hint="Up to 30 of A–Z, 0–9 and _" />
            <Field
              label="Name"
              name="displayName"
              autoComplete="name"
              hint="Optional, in any language"
            />
            <Field {...PASSWORD} autoComplete="new-password" />
          </Form>
          <p>
            Have an account? <Link href={keepingNext("/sign-in")}>Sign in</Link>
          </p>
        </section>
      )}
    </main>
  );
}

const HANDLE = {
  label: "Handle",
  name: "handle",
  autoComplete: "username",
  autoCapitalize: "none",
  spellCheck: false,
  required: true,
};
const PASSWORD = { label: "Password", name: "password", type: "password", required: true };

function credentials(value: (name: string) => string) {
  return { handle: typedHandle(value("handle")), password: value("password") };
}

function DemoAccount({ handle, onClick }: { handle: string; onClick: () => void }) {
  const user = useQuery(AccountDocument, { variables: { handle } }).data?.user;
  return (
    <button type="button" className="account" onClick={onClick}>
      {user ? (
        <>
          <Avatar user={user} />
          <Name user={user} />
        </>
      ) : (
        `@${handle}`
      )}
    </button>
  );
}
