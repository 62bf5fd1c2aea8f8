import type { TypedDocumentNode } from "@apollo/client";
import { useReactiveVar } from "@apollo/client/react";
import { Ban, UserRoundCheck, VolumeX } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Choice } from "../components/Form";
import { Paged } from "../components/Paged";
import { type Change, PersonRow, useRelationship } from "../components/People";
import { Empty } from "../components/States";
import {
  ApproveFollowerDocument,
  BlockedUsersDocument,
  FollowRequestsDocument,
  MutedUsersDocument,
  type MutedUsersQuery,
  type MutedUsersQueryVariables,
  type RelationshipFragment,
  RemoveFollowerDocument,
  UnblockDocument,
  UnmuteDocument,
} from "../generated/graphql";
import { UnsentPost } from "../posts/UnsentPost";
import { useSession } from "../Session";

type Decision = {
  label: string;
  mutation: Change;
  onlyIf?: (now: RelationshipFragment) => boolean;
  outcome: (now: RelationshipFragment) => string;
};

export function Drafts() {
  const drafts = Object.entries(useReactiveVar(useSession().drafts.all)).sort();
  if (drafts.length === 0) {
    return <Empty title="No drafts">What you write stays in this browser until you send it.</Empty>;
  }
  return drafts.map(([name, draft]) => <UnsentPost key={name} name={name} draft={draft} />);
}

export function FollowRequests() {
  const choices: Decision[] = [
    {
      label: "Decline",
      // The same mutation would remove someone who has been approved since.
      mutation: RemoveFollowerDocument,
      onlyIf: (now) => !now.followsViewer,
      outcome: (now) => (now.followsViewer ? "Already approved" : "Declined"),
    },
    {
      label: "Approve",
      mutation: ApproveFollowerDocument,
      outcome: (now) => (now.followsViewer ? "Approved" : "No longer asking"),
    },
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
      choices={[{ label: "Unmute", outcome: () => "Unmuted", mutation: UnmuteDocument }]}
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
      choices={[{ label: "Unblock", outcome: () => "Unblocked", mutation: UnblockDocument }]}
    >
      <Empty title="Nobody is blocked" icon={<Ban />}>
        Blocking hides two accounts from each other.
      </Empty>
    </List>
  );
}

type ListProps = {
  document: TypedDocumentNode<MutedUsersQuery, MutedUsersQueryVariables>;
  choices: Decision[];
  children: ReactNode;
};

type Edge = NonNullable<MutedUsersQuery["viewer"]>["people"]["edges"][number];

/** A decided row stays and says so, which keeps the next one from sliding under the pointer. */
function List({ document, choices, children: empty }: ListProps) {
  const [decided, setDecided] = useState<{ edge: Edge; position: number; outcome: string }[]>([]);
  const decisionOn = ({ node }: Edge) => decided.find(({ edge }) => edge.node.id === node.id);
  const withDecided = (edges: Edge[]) =>
    decided
      .toSorted((one, other) => one.position - other.position)
      .reduce(
        (rows, { edge, position }) => rows.toSpliced(position, 0, edge),
        edges.filter((edge) => !decisionOn(edge)),
      );
  return (
    <Paged
      query={document}
      variables={{}}
      select={(data: MutedUsersQuery) => data.viewer?.people}
      arrange={withDecided}
      empty={empty}
    >
      {(edge, position) => (
        <Row
          key={edge.node.id}
          id={edge.node.id}
          choices={choices}
          outcome={decisionOn(edge)?.outcome}
          onDecided={(outcome) =>
            setDecided((earlier) => [...earlier, { edge, position, outcome }])
          }
        />
      )}
    </Paged>
  );
}

type RowProps = {
  id: string;
  choices: Decision[];
  outcome?: string;
  onDecided: (outcome: string) => void;
};

function Row({ id, choices, outcome, onDecided }: RowProps) {
  const change = useRelationship({ id });
  async function decide({ mutation, onlyIf, outcome }: Decision) {
    const now = await change(mutation, { onlyIf });
    if (now) onDecided(outcome(now));
  }
  return (
    <PersonRow id={id}>
      {outcome ? (
        <output className="context">{outcome}</output>
      ) : (
        choices.map((choice) => (
          <Choice key={choice.label} label={choice.label} act={() => decide(choice)} />
        ))
      )}
    </PersonRow>
  );
}
