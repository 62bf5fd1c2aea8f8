import { useApolloClient, useQuery } from "@apollo/client/react";
import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { endSession, startSession } from "../api/session";
import { Confirm } from "../components/Dialog";
import { Field, Form } from "../components/Form";
import { Screen, Tabs } from "../components/Screen";
import { Unloaded } from "../components/States";
import { toast, toastError } from "../components/Toast";
import {
  ChangePasswordDocument,
  DeleteAccountDocument,
  MeDocument,
  SignOutDocument,
  UpdateProfileDocument,
} from "../generated/graphql";
import { useViewer } from "../Session";
import { NotFound } from "./NotFound";
import { Blocked, FollowRequests, Muted } from "./SettingsLists";

const TABS = [
  { name: "", label: "Account", Content: Account },
  { name: "requests", label: "Requests", Content: FollowRequests },
  { name: "muted", label: "Muted", Content: Muted },
  { name: "blocked", label: "Blocked", Content: Blocked },
];

export function Settings({ tab = "" }: { tab?: string }) {
  const requestCount = useViewer()?.followRequestCount;
  const current = TABS.find(({ name }) => name === tab);
  if (!current) return <NotFound />;
  return (
    <Screen title="Settings">
      <Tabs
        label="Settings"
        tabs={TABS.map(({ name, label }) => ({
          href: name ? `/settings/${name}` : "/settings",
          label: name === "requests" && requestCount ? `${label} (${requestCount})` : label,
          isCurrent: name === tab,
        }))}
      />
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

function ProfileForm() {
  const query = useQuery(MeDocument);
  const user = query.data?.viewer?.user;
  if (!user) return <Unloaded query={query} />;

  async function save(value: (name: string) => string) {
    const input = {
      displayName: value("displayName") || null,
      bio: value("bio"),
      avatarUrl: value("avatarUrl") || null,
      isProtected: value("isProtected") === "on",
    };
    await query.client.mutate({ mutation: UpdateProfileDocument, variables: { input } });
    toast("Your profile is saved.");
  }

  return (
    <section className="section">
      <h2>Profile</h2>
      <Form action="Save profile" onSubmit={save}>
        <Field label="Name" name="displayName" defaultValue={user.displayName} />
        <Field label="Bio" name="bio" defaultValue={user.bio} multiline />
        <Field
          label="Picture URL"
          name="avatarUrl"
          type="url"
          defaultValue={user.avatarUrl ?? ""}
        />
        <label className="checkbox">
          <input type="checkbox" name="isProtected" defaultChecked={user.isProtected} />
          Protect my posts: only followers I approve can see them
        </label>
      </Form>
    </section>
  );
}

function PasswordForm() {
  const client = useApolloClient();

  async function save(value: (name: string) => string) {
    const input = { currentPassword: value("currentPassword"), newPassword: value("newPassword") };
    const { data } = await client.mutate({
      mutation: ChangePasswordDocument,
      variables: { input },
    });
    if (data) startSession(data.session.token);
    toast("Your password is changed, and your other devices are signed out.");
  }

  return (
    <section className="section">
      <h2>Password</h2>
      <Form action="Change password" onSubmit={save}>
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
  const client = useApolloClient();
  const [isDeleting, setDeleting] = useState(false);

  function leave() {
    navigate("/");
    endSession();
  }
  const signOut = (everywhere: boolean) =>
    client.mutate({ mutation: SignOutDocument, variables: { everywhere } });
  const deleteAccount = () =>
    client.mutate({ mutation: DeleteAccountDocument }).then(leave, toastError);

  return (
    <section className="section">
      <h2>Leaving</h2>
      <div className="buttons">
        {/* This browser forgets the token even if the server cannot be told. */}
        <button type="button" className="button" onClick={() => signOut(false).then(leave, leave)}>
          Sign out
        </button>
        <button
          type="button"
          className="button"
          onClick={() => signOut(true).then(leave, toastError)}
        >
          Sign out everywhere
        </button>
        <button type="button" className="button error" onClick={() => setDeleting(true)}>
          Delete account
        </button>
      </div>
      {isDeleting && (
        <Confirm
          title="Delete your account?"
          action="Delete"
          onConfirm={deleteAccount}
          onClose={() => setDeleting(false)}
        >
          Your posts and followers go with it. This can’t be undone.
        </Confirm>
      )}
    </section>
  );
}
