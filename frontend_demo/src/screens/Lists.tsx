import { List as ListIcon } from "lucide-react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { useChange } from "../api/changes";
import { useFresh } from "../api/freshness";
import { AddPerson } from "../components/AddPerson";
import { askFirst, closeDialog, openDialog } from "../components/Dialog";
import { Choice, Field, Form } from "../components/Form";
import { Paged } from "../components/Paged";
import { PersonRow } from "../components/People";
import { Screen, Tabs, tabsAt } from "../components/Screen";
import { Empty, Outdated, Unloaded } from "../components/States";
import { toastError } from "../components/Toast";
import {
  AddToListDocument,
  CreateListDocument,
  DeleteListDocument,
  type ListFragment,
  ListMembersDocument,
  ListsDocument,
  OneListDocument,
  RemoveFromListDocument,
  RenameListDocument,
} from "../generated/graphql";
import { listPath, tagPath } from "../navigation";
import { languageOf, plural } from "../text";
import { Feed, useTimeline } from "../timeline/Feed";

const TABS = { "": "Posts", members: "Members" };

export function Lists() {
  const change = useChange();
  const query = useFresh(ListsDocument, {});
  const viewer = query.data?.viewer;

  async function create(value: (name: string) => string) {
    const { createList } = await change(CreateListDocument, { name: value("name") });
    navigate(`${listPath(createList.list.id)}/members`);
  }

  return (
    <Screen title="Lists">
      <section className="section inline">
        <Form action="Create" onSubmit={create}>
          <Field label="Name of a new list" name="name" required />
        </Form>
      </section>
      {viewer ? <Outdated {...query} /> : <Unloaded {...query} />}
      {viewer?.lists.map(({ id, name, memberCount }) => (
        <Link key={id} href={listPath(id)} className="row" data-id={id}>
          <strong lang={languageOf(name)}>{name}</strong>
          <small>{plural(memberCount, "member")}</small>
        </Link>
      ))}
      {viewer?.lists.length === 0 && (
        <Empty title="No lists yet" icon={<ListIcon />}>
          A list is a timeline of people you choose. Only you can see it.
        </Empty>
      )}
      {!!viewer?.followedTags.length && (
        <section className="section">
          <h2>Tags you follow</h2>
          <div className="buttons quiet">
            {viewer.followedTags.map((tag) => (
              <Link key={tag} href={tagPath(tag)} className="button" lang={languageOf(tag)}>
                #{tag}
              </Link>
            ))}
          </div>
        </section>
      )}
    </Screen>
  );
}

export function List({ id, tab = "" }: { id: string; tab?: string }) {
  const query = useFresh(OneListDocument, { id });
  const list = query.data?.node?.__typename === "List" ? query.data.node : undefined;

  return (
    <Screen title={list?.name ?? "List"} canGoBack>
      {query.data ? <Outdated {...query} /> : <Unloaded {...query} />}
      {query.data && !list && <Empty title="You have no such list" icon={<ListIcon />} />}
      {list && (
        <>
          <Summary list={list} />
          <Tabs label="List" tabs={tabsAt(listPath(id), tab, TABS)} />
          {tab === "members" ? <Members id={id} /> : <Posts list={list} />}
        </>
      )}
    </Screen>
  );
}

function Summary({ list: { id, name, memberCount } }: { list: ListFragment }) {
  const change = useChange();
  const save = (value: (name: string) => string) =>
    change(RenameListDocument, { id, name: value("name") }).then(closeDialog);
  const rename = () =>
    openDialog(
      "Rename the list",
      <Form action="Save" onSubmit={save}>
        <Field label="Name" name="name" defaultValue={name} required />
      </Form>,
    );
  const remove = () =>
    askFirst({
      title: "Delete this list?",
      detail: "Its members aren’t told, and you go on following those you follow.",
      action: "Delete",
      act: () =>
        change(DeleteListDocument, { id }).then(
          () => navigate("/lists", { replace: true }),
          toastError,
        ),
    });

  return (
    <section className="summary">
      <p className="context">{plural(memberCount, "member")}</p>
      <div className="buttons quiet">
        <Choice label="Rename" act={rename} />
        <Choice label="Delete" act={remove} />
      </div>
    </section>
  );
}

function Posts({ list }: { list: ListFragment }) {
  const empty = <Empty title="No posts yet">What the list’s members post comes here.</Empty>;
  return <Feed timeline={useTimeline(list.feed)} empty={empty} />;
}

function Members({ id }: { id: string }) {
  const change = useChange();
  const remove = (userId: string) =>
    change(RemoveFromListDocument, { id, userId }).catch(toastError);
  return (
    <>
      <AddPerson add={(userId) => change(AddToListDocument, { id, userId })} />
      <Paged
        query={ListMembersDocument}
        variables={{ id }}
        select={({ node }) => (node?.__typename === "List" ? node.members : null)}
        empty={<Empty title="Nobody yet" />}
      >
        {({ node }) => (
          <PersonRow key={node.id} id={node.id}>
            <Choice label="Remove" act={() => remove(node.id)} />
          </PersonRow>
        )}
      </Paged>
    </>
  );
}
