import type { TypedDocumentNode } from "@apollo/client";
import { useApolloClient, useFragment } from "@apollo/client/react";
import { type ReactNode, useRef } from "react";
import { Link } from "wouter";
import { refresh } from "../api/freshness";
import {
  FollowDocument,
  type PersonFragment,
  PersonFragmentDoc,
  RelationshipDocument,
  type RelationshipFragment,
  UnblockDocument,
  UnfollowDocument,
} from "../generated/graphql";
import { onceSignedIn, profilePath } from "../navigation";
import { foldLines, languageOf } from "../text";
import { Choice } from "./Form";
import { Avatar, Name } from "./Identity";
import { toastError } from "./Toast";

export type Change = TypedDocumentNode<{ change: { user: RelationshipFragment } }, { id: string }>;
type Options = {
  showReposts?: boolean;
  /** For a change that would mean something else, if the screen were out of date. */
  onlyIf?: (now: RelationshipFragment) => boolean;
};

/** Makes one change at a time. It resolves to how things stand, or to nothing if it failed. */
export function useRelationship({ id }: { id: string }) {
  const client = useApolloClient();
  const isBusy = useRef(false);

  async function change(mutation: Change, { onlyIf, ...variables }: Options) {
    if (onlyIf) {
      const { data } = await client.query({
        query: RelationshipDocument,
        variables: { id },
        fetchPolicy: "network-only",
      });
      if (data?.node?.__typename === "User" && !onlyIf(data.node)) {
        refresh();
        return data.node;
      }
    }
    return (await client.mutate({ mutation, variables: { id, ...variables } })).data?.change.user;
  }

  return async (mutation: Change, options: Options = {}) => {
    if (isBusy.current) return;
    isBusy.current = true;
    const now = await change(mutation, options).catch(toastError);
    isBusy.current = false;
    return now ?? undefined;
  };
}

const FOLLOW_LABELS = { NONE: "Follow", REQUESTED: "Requested", FOLLOWING: "Following" };

export function FollowButton({ user }: { user: PersonFragment }) {
  const change = useRelationship(user);
  if (user.isViewer) return null;
  if (user.viewerHasBlocked) return <Choice label="Unblock" act={() => change(UnblockDocument)} />;
  const isOn = user.viewerFollowState !== "NONE";
  return (
    <Choice
      label={FOLLOW_LABELS[user.viewerFollowState]}
      isPrimary={!isOn}
      act={onceSignedIn(() => change(isOn ? UnfollowDocument : FollowDocument))}
    />
  );
}

/** Reads the account from the cache, so a change shows wherever the account does. */
export function PersonRow({ id, children }: { id: string; children?: ReactNode }) {
  const { data: user, complete } = useFragment({
    fragment: PersonFragmentDoc,
    fragmentName: "Person",
    from: { __typename: "User", id },
  });
  if (!complete) return null;
  return (
    <div className="person" data-id={id} tabIndex={-1}>
      <Link href={profilePath(user.handle)}>
        <Avatar user={user} />
        <Name user={user} />
      </Link>
      <div className="buttons">{children ?? <FollowButton user={user} />}</div>
      {user.bio && (
        <p dir="auto" lang={languageOf(user.bio)}>
          {foldLines(user.bio, 1)}
        </p>
      )}
    </div>
  );
}
