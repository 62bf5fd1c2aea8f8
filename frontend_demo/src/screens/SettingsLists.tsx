import type { TypedDocumentNode } from "@apollo/client";
import { useQuery } from "@apollo/client/react";
import { Ban, UserRoundCheck, VolumeX } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Paged } from "../components/Paged";
import { PersonRow, useRelationship } from "../components/People";
import { Empty } from "../components/States";
import {
  ApproveFollowerDocument,
  BlockedUsersDocument,
  FollowRequestsDocument,
  MutedUsersDocument,
  type MutedUsersQuery,
  type MutedUsersQueryVariables,
  type PersonFragment,
  RemoveFollowerDocument,
  UnblockDocument,
  UnmuteDocument,
} from "../generated/graphql";

type Choice = {
  label: string;
  outcome: string;
  mutation: TypedDocumentNode<unknown, { id: string }>;
};

export function FollowRequests() {
  const choices = [
    { label: "Decline", outcome: "Declined", mutation: RemoveFollowerDocument },
    { label: "Approve", outcome: "Approved", mutation: ApproveFollowerDocument },
  ];
  return (
    <List document={FollowRequestsDocument} choices={choices}>
      <Empty title="No follow requests" icon={<UserRoundCheck />}>
        If you protect your posts, new followers wait here.
      </Empty>
    </List>
  );
}

export function Muted() {
  return (
    <List
      document={MutedUsersDocument}
      choices={[{ label: "Unmute", outcome: "Unmuted", mutation: UnmuteDocument }]}
    >
      <Empty title="Nobody is muted" icon={<VolumeX />}>
        Muting keeps someone’s posts out of your timeline.
      </Empty>
    </List>
  );
}

export function Blocked() {
  return (
    <List
      document={BlockedUsersDocument}
      choices={[{ label: "Unblock", outcome: "Unblocked", mutation: UnblockDocument }]}
    >
      <Empty title="Nobody is blocked" icon={<Ban />}>
        Blocking hides two accounts from each other.
      </Empty>
    </List>
  );
}

type ListProps = {
  document: TypedDocumentNode<MutedUsersQuery, MutedUsersQueryVariables>;
  choices: Choice[];
  children: ReactNode;
};

function List({ document, choices, children: empty }: ListProps) {
  const query = useQuery(document, { fetchPolicy: "network-only", nextFetchPolicy: "cache-first" });
  return (
    <Paged query={query} connection={query.data?.viewer?.people} empty={empty}>
      {({ node }) => <Row key={node.id} user={node} choices={choices} />}
    </Paged>
  );
}

/** A decided row stays and says so, which keeps the next one from sliding under the pointer. */
function Row({ user, choices }: { user: PersonFragment; choices: Choice[] }) {
  const change = useRelationship(user);
  const [decided, setDecided] = useState<string>();
  return (
    <PersonRow user={user}>
      {decided ? (
        <output className="context">{decided}</output>
      ) : (
        choices.map(({ label, outcome, mutation }) => (
          <button
            key={label}
            type="button"
            className="button"
            onClick={async () => (await change(mutation)) && setDecided(outcome)}
          >
            {label}
          </button>
        ))
      )}
    </PersonRow>
  );
}
