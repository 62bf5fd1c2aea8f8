import { UsersRound } from "lucide-react";
import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { edited, useChange } from "../api/changes";
import { polls, useFresh } from "../api/freshness";
import { AddPerson } from "../components/AddPerson";
import { askFirst, closeDialog, openDialog } from "../components/Dialog";
import { Choice, Field, Form } from "../components/Form";
import { Paged } from "../components/Paged";
import { PersonRow } from "../components/People";
import { Screen, Tabs, tabsAt } from "../components/Screen";
import { Empty, Outdated, Unloaded } from "../components/States";
import { toastError } from "../components/Toast";
import {
  DeleteGroupDocument,
  type GroupFragment,
  GroupMembersDocument,
  type GroupRole,
  JoinGroupDocument,
  LeaveGroupDocument,
  OneGroupDocument,
  SetGroupRoleDocument,
  UpsertGroupDocument,
} from "../generated/graphql";
import { groupPath, onceSignedIn } from "../navigation";
import { Composer } from "../posts/Composer";
import { foldLines, languageOf, plural } from "../text";
import { Feed, useTimeline } from "../timeline/Feed";

const DESCRIPTION_LINES = 6;
const TABS = { "": "Posts", members: "Members", admins: "Admins" };

type Props = { group: GroupFragment };

export function Group({ groupKey, tab = "" }: { groupKey: string; tab?: string }) {
  const query = useFresh(OneGroupDocument, { key: groupKey }, { moments: polls });
  const group = query.data?.group;

  return (
    <Screen title={group?.name ?? "Group"} canGoBack>
      {query.data ? <Outdated {...query} /> : <Unloaded {...query} />}
      {group === null && (
        <Empty title="This group isn’t available" icon={<UsersRound />}>
          It doesn’t exist, or is closed to all but its members.
        </Empty>
      )}
      {group && (
        <>
          <Summary group={group} />
          <Tabs label="Group" tabs={tabsAt(groupPath(groupKey), tab, TABS)} />
          {tab ? (
            <Members group={group} having={tab === "admins" ? "ADMIN" : "MEMBER"} />
          ) : (
            <Posts group={group} />
          )}
        </>
      )}
    </Screen>
  );
}

function Summary({ group }: Props) {
  const change = useChange();
  const { key, description, access, viewerRole } = group;
  const join = onceSignedIn(() => change(JoinGroupDocument, { key }).catch(toastError));
  const leave = () =>
    askFirst({
      title: "Leave this group?",
      detail: `Your posts stay. ${access === "OPEN" ? "You can join again." : "Only an admin can bring you back."}`,
      action: "Leave",
      act: () => change(LeaveGroupDocument, { key }).catch(toastError),
    });
  const remove = () =>
    askFirst({
      title: "Delete this group?",
      detail: "All its posts go with it. This can’t be undone.",
      action: "Delete",
      act: () =>
        change(DeleteGroupDocument, { key }).then(
          () => navigate("/groups", { replace: true }),
          toastError,
        ),
    });

  return (
    <section className="summary">
      {description && (
        <p className="post-text" dir="auto" lang={languageOf(description)}>
          {foldLines(description, DESCRIPTION_LINES)}
        </p>
      )}
      <p className="context">
        {access === "OPEN" ? "Open" : "Closed"} · {plural(group.memberCount, "member")}
      </p>
      {viewerRole ? (
        <div className="buttons quiet">
          {viewerRole === "ADMIN" && (
            <>
              <Choice
                label="Edit"
                act={() => openDialog("Edit the group", <Edit group={group} />)}
              />
              <Choice label="Delete" act={remove} />
            </>
          )}
          <Choice label="Leave" act={leave} />
        </div>
      ) : (
        <Choice label="Join" isPrimary act={join} />
      )}
    </section>
  );
}

/** Sends only what was edited, so that it undoes nothing that another admin has changed. */
function Edit({ group }: Props) {
  const change = useChange();
  const [edits, setEdits] = useState({});
  const text = (name: "name" | "description") => ({
    name,
    defaultValue: group[name],
    onChange: ({ target }: { target: { value: string } }) =>
      setEdits(edited({ ...edits, [name]: target.value }, group)),
  });
  const save = () =>
    change(UpsertGroupDocument, { input: { key: group.key, ...edits } }).then(closeDialog);

  return (
    <Form action="Save" onSubmit={save}>
      <Field label="Name" required {...text("name")} />
      <Field label="Description" multiline {...text("description")} />
    </Form>
  );
}

function Posts({ group }: Props) {
  const timeline = useTimeline(group.feed);
  return (
    <Feed timeline={timeline} empty={<Empty title="No posts yet" />}>
      {group.viewerRole && (
        <Composer
          name={group.feed}
          target={{ groupKey: group.key }}
          prompt="Write to the group"
          action="Post"
          onSubmit={(name) => timeline.send(name)}
        />
      )}
    </Feed>
  );
}

function Members({ group: { key, viewerRole }, having }: Props & { having: GroupRole }) {
  const change = useChange();
  // A row may be out of date, so each change names the role that it starts from.
  const setRole = (userId: string, role: GroupRole | null) =>
    change(SetGroupRoleDocument, { key, userId, role, ifRole: having }).catch(toastError);
  // Adding may promote a member, but must not demote an admin.
  const ifRole = having === "MEMBER" ? null : undefined;
  const add = (userId: string) =>
    change(SetGroupRoleDocument, { key, userId, role: having, ifRole });
  const choices = (userId: string) => (
    <>
      <Choice
        label={having === "ADMIN" ? "Make a member" : "Make an admin"}
        act={() => setRole(userId, having === "ADMIN" ? "MEMBER" : "ADMIN")}
      />
      <Choice label="Remove" act={() => setRole(userId, null)} />
    </>
  );

  return (
    <>
      {viewerRole === "ADMIN" && <AddPerson add={add} />}
      <Paged
        query={GroupMembersDocument}
        variables={{ key, role: having }}
        moments={polls}
        select={(data) => data.group?.members}
        empty={<Empty title="Nobody yet" />}
      >
        {({ node }) => (
          <PersonRow key={node.id} id={node.id}>
            {viewerRole === "ADMIN" ? choices(node.id) : undefined}
          </PersonRow>
        )}
      </Paged>
    </>
  );
}
