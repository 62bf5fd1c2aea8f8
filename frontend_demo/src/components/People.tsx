import type { TypedDocumentNode } from "@apollo/client";
import { useApolloClient } from "@apollo/client/react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import {
  FollowDocument,
  type PersonFragment,
  UnblockDocument,
  UnfollowDocument,
} from "../generated/graphql";
import { onceSignedIn, profilePath } from "../navigation";
import { languageOf } from "../text";
import { Avatar, Name } from "./Identity";
import { toastError } from "./Toast";

/** The mutations return what they changed, so the cache updates every view of the person. */
export function useRelationship({ id }: { id: string }) {
  const client = useApolloClient();
  return (
    mutation: TypedDocumentNode<unknown, { id: string }>,
    options: { showReposts?: boolean } = {},
  ) =>
    client.mutate({ mutation, variables: { id, ...options } }).then(
      () => true,
      (error) => {
        toastError(error);
        return false;
      },
    );
}

const FOLLOW_LABELS = { NONE: "Follow", REQUESTED: "Requested", FOLLOWING: "Following" };

export function FollowButton({ user }: { user: PersonFragment }) {
  const change = useRelationship(user);
  if (user.isViewer) return null;
  if (user.viewerHasBlocked) {
    return (
      <button type="button" className="button" onClick={() => change(UnblockDocument)}>
        Unblock
      </button>
    );
  }
  const isOn = user.viewerFollowState !== "NONE";
  return (
    <button
      type="button"
      className={isOn ? "button" : "button primary"}
      onClick={onceSignedIn(() => change(isOn ? UnfollowDocument : FollowDocument))}
    >
      {FOLLOW_LABELS[user.viewerFollowState]}
    </button>
  );
}

export function PersonRow({ user, children }: { user: PersonFragment; children?: ReactNode }) {
  return (
    <div className="person">
      <Link href={profilePath(user.handle)}>
        <Avatar user={user} />
        <Name user={user} />
      </Link>
      <div className="buttons">{children ?? <FollowButton user={user} />}</div>
      {user.bio && (
        <p dir="auto" lang={languageOf(user.bio)}>
          {user.bio}
        </p>
      )}
    </div>
  );
}
