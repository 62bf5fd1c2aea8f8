import { useApolloClient } from "@apollo/client/react";
import { Lock, UsersRound } from "lucide-react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { useChange } from "../api/changes";
import { Objection } from "../api/errors";
import { openDialog } from "../components/Dialog";
import { Choice, Field, Form } from "../components/Form";
import { Paged } from "../components/Paged";
import { Screen, Tabs } from "../components/Screen";
import { Empty } from "../components/States";
import {
  type GroupFragment,
  OneGroupDocument,
  OpenGroupsDocument,
  OwnGroupsDocument,
  UpsertGroupDocument,
} from "../generated/graphql";
import { groupPath, onceSignedIn } from "../navigation";
import { useSession } from "../Session";
import { foldLines, languageOf, plural } from "../text";

export function Groups({ areOwn = false }: { areOwn?: boolean }) {
  const create = onceSignedIn(() => openDialog("New group", <NewGroup />));

  return (
    <Screen title="Groups" status={<Choice label="New group" act={create} />}>
      {useSession().isSignedIn && (
        <Tabs
          label="Groups"
          tabs={[
            { href: "/groups", label: "Open to all", isCurrent: !areOwn },
            { href: "/your-groups", label: "Yours", isCurrent: areOwn },
          ]}
        />
      )}
      {areOwn ? (
        <Paged
          key="own"
          query={OwnGroupsDocument}
          variables={{}}
          select={(data) => data.viewer?.groups}
          empty={<Empty title="You’re in no group" icon={<UsersRound />} />}
        >
          {({ node }) => <GroupRow key={node.id} group={node} />}
        </Paged>
      ) : (
        <Paged
          query={OpenGroupsDocument}
          variables={{}}
          select={(data) => data.groups}
          empty={<Empty title="No open groups yet" icon={<UsersRound />} />}
        >
          {({ node }) => <GroupRow key={node.id} group={node} />}
        </Paged>
      )}
    </Screen>
  );
}

function GroupRow({ group }: { group: GroupFragment }) {
  const { id, key, name, description, access, memberCount } = group;
  return (
    <Link href={groupPath(key)} className="row" data-id={id}>
      <strong lang={languageOf(name)}>
        {name} {access === "CLOSED" && <Lock role="img" aria-label="Closed" />}
      </strong>
      <small>{plural(memberCount, "member")}</small>
      {description && (
        <span className="excerpt" dir="auto" lang={languageOf(description)}>
          {foldLines(description, 1)}
        </span>
      )}
    </Link>
  );
}

function NewGroup() {
  const client = useApolloClient();
  const change = useChange();

  async function create(value: (name: string) => string) {
    const key = value("key").normalize("NFKC").trim().toLowerCase();
    // The same mutation would change a group that the viewer already runs.
    const { data } = await client.query({
      query: OneGroupDocument,
      variables: { key },
      fetchPolicy: "network-only",
    });
    if (data?.group) throw new Objection("key", "Another group has this address.");
    const access = value("isClosed") ? "CLOSED" : "OPEN";
    await change(UpsertGroupDocument, {
      input: { key, name: value("name"), description: value("description"), access },
    });
    navigate(groupPath(key));
  }

  return (
    <Form action="Create" unique="key" onSubmit={create}>
      <Field label="Name" name="name" required />
      <Field
        label="Address"
        name="key"
        hint="a–z, 0–9, - and _. It can’t be changed later."
        autoCapitalize="none"
        required
      />
      <Field label="Description" name="description" multiline />
      <label className="checkbox">
        <input type="checkbox" name="isClosed" />
        Closed: only those whom an admin adds know of it
      </label>
    </Form>
  );
}
