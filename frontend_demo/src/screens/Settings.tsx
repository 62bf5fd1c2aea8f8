import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { edited, useChange } from "../api/changes";
import { useFresh } from "../api/freshness";
import { endSession, startSession } from "../api/session";
import { askFirst } from "../components/Dialog";
import { Field, Form } from "../components/Form";
import { Screen, Tabs, tabsAt } from "../components/Screen";
import { Outdated, Unloaded } from "../components/States";
import { toast, toastError } from "../components/Toast";
import {
  ChangePasswordDocument,
  DeleteAccountDocument,
  MeDocument,
  SignOutDocument,
  UpdateProfileDocument,
  type UpdateProfileInput,
} from "../generated/graphql";
import { useSession, useViewer } from "../Session";
import { NotFound } from "./NotFound";
import { Blocked, Drafts, FollowRequests, Muted } from "./SettingsLists";

const SIGN_OUT_MS = 1000;
const TABS = [
  { name: "", label: "Account", Content: Account },
  { name: "drafts", label: "Drafts", Content: Drafts },
  { name: "requests", label: "Requests", Content: FollowRequests },
  { name: "muted", label: "Muted", Content: Muted },
  { name: "blocked", label: "Blocked", Content: Blocked },
];

export function Settings({ tab = "" }: { tab?: string }) {
  const requestCount = useViewer()?.followRequestCount;
  const current = TABS.find(({ name }) => name === tab);
  if (!current) return <NotFound />;
  const labels = Object.fromEntries(TABS.map(({ name, label }) => [name, label]));
  if (requestCount) labels.requests += ` (${requestCount})`;
  return (
    <Screen title="Settings">
      <Tabs label="Settings" tabs={tabsAt("/settings", tab, labels)} />
      <current.Content />
    </Screen>
  );
}

function Account() {
  return (
    <>
      <ProfileForm />
      <PasswordForm />
      <Leaving />
    </>
  );
}

/** Sends only what was edited, so that it undoes nothing that another device has changed. */
function ProfileForm() {
  const change = useChange();
  const query = useFresh(MeDocument, {});
  const [edits, setEdits] = useState<UpdateProfileInput>({});
  const user = query.data?.viewer?.user;
  if (!user) return <Unloaded {...query} />;
  const shown = { ...user, ...edits };
  const edit = (fields: UpdateProfileInput) => setEdits(edited({ ...edits, ...fields }, user));

  // Null puts a field back to its default.
  const text = (name: "displayName" | "bio" | "avatarUrl") => ({
    name,
    value: shown[name] ?? "",
    onChange: ({ target }: { target: { value: string } }) => edit({ [name]: target.value || null }),
  });

  async function save() {
    await change(UpdateProfileDocument, { input: edits });
    setEdits((latest) => (latest === edits ? {} : latest));
    toast("Your profile is saved.");
  }

  return (
    <section className="section">
      <h2>Profile</h2>
      <Outdated {...query} />
      <Form action="Save profile" onSubmit={save}>
        <Field label="Name" {...text("displayName")} />
        <Field label="Bio" multiline {...text("bio")} />
        <Field label="Picture URL" type="url" {...text("avatarUrl")} />
        <label className="checkbox">
          <input
            type="checkbox"
            checked={!!shown.isProtected}
            onChange={({ target }) => edit({ isProtected: target.checked })}
          />
          Protect my posts: only followers I approve can see them
        </label>
      </Form>
    </section>
  );
}

function PasswordForm() {
  const change = useChange();
  const [changes, setChanges] = useState(0);

  async function save(value: (name: string) => string) {
    const input = { currentPassword: value("currentPassword"), newPassword: value("newPassword") };
    startSession((await change(ChangePasswordDocument, { input })).session);
    setChanges(changes + 1);
    toast("Your password is changed, and your other devices are signed out.");
  }

  return (
    <section className="section">
      <h2>Password</h2>
      <Form key={changes} action="Change password" onSubmit={save}>
        <Field
          label="Current password"
          name="currentPassword"
          type="password"
          autoComplete="current-password"
          required
        />
        <Field
          label="New password"
          name="newPassword"
          type="password"
          autoComplete="new-password"
          required
        />
      </Form>
    </section>
  );
}

function Leaving() {
  const { account, drafts } = useSession();
  const change = useChange();
  const revoke = (everywhere: boolean) => change(SignOutDocument, { everywhere });

  function leave() {
    navigate("/");
    endSession(account);
  }

  /** This browser forgets the token soon, even if the server cannot be told. */
  function signOut() {
    const patience = new Promise((resolve) => setTimeout(resolve, SIGN_OUT_MS));
    Promise.race([revoke(false), patience]).then(leave, leave);
  }

  const deleteAccount = () =>
    askFirst({
      title: "Delete your account?",
      detail: "Your posts and followers go with it. This can’t be undone.",
      action: "Delete",
      act: () =>
        change(DeleteAccountDocument, {}).then(() => {
          drafts.discard(...Object.keys(drafts.all()));
          leave();
        }, toastError),
    });

  return (
    <section className="section">
      <h2>Leaving</h2>
      <div className="buttons">
        <button type="button" className="button" onClick={signOut}>
          Sign out
        </button>
        <button
          type="button"
          className="button"
          onClick={() => revoke(true).then(leave, toastError)}
        >
          Sign out everywhere
        </button>
        <button type="button" className="button error" onClick={deleteAccount}>
          Delete account
        </button>
      </div>
    </section>
  );
}
