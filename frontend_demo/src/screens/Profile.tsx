import { useQuery } from "@apollo/client/react";
import { Lock, UserRoundX } from "lucide-react";
import { useEffect, useRef } from "react";
import { nameOf } from "../components/Identity";
import { Paged } from "../components/Paged";
import { PersonRow } from "../components/People";
import { Screen, Tabs } from "../components/Screen";
import { Empty, Unloaded } from "../components/States";
import {
  FollowersDocument,
  FollowingDocument,
  type ProfileFragment,
  UserPostsDocument,
  UserProfileDocument,
} from "../generated/graphql";
import { profilePath, screenFetchPolicy } from "../navigation";
import { Post } from "../posts/Post";
import { ProfileHeader } from "./ProfileHeader";

const TABS = {
  "": "Posts",
  replies: "Replies",
  followers: "Followers",
  following: "Following",
};

export function Profile({ handle, tab = "" }: { handle: string; tab?: string }) {
  const query = useQuery(UserProfileDocument, {
    variables: { handle },
    fetchPolicy: screenFetchPolicy(),
  });
  const user = query.data?.user;
  return (
    <Screen title={user ? nameOf(user) : "Profile"} canGoBack>
      {user === undefined && <Unloaded query={query} />}
      {user === null && (
        <Empty title="No such account" icon={<UserRoundX />}>
          Nobody here goes by @{handle}.
        </Empty>
      )}
      {user && (
        <>
          <ProfileHeader user={user} />
          <Tabs
            label="Profile"
            tabs={Object.entries(TABS).map(([name, label]) => ({
              href: profilePath(user.handle) + (name && `/${name}`),
              label,
              isCurrent: name === tab,
            }))}
          />
          {tab === "followers" || tab === "following" ? (
            <Connections
              user={user}
              query={tab === "followers" ? FollowersDocument : FollowingDocument}
              key={tab}
            />
          ) : (
            <Posts user={user} includeReplies={tab === "replies"} key={tab} />
          )}
        </>
      )}
    </Screen>
  );
}

function Posts({ user, includeReplies }: { user: ProfileFragment; includeReplies: boolean }) {
  const query = useQuery(UserPostsDocument, {
    variables: { handle: user.handle, includeReplies },
    fetchPolicy: screenFetchPolicy(),
  });
  useRefetchWithRelationship(user, query.refetch);
  return (
    <Paged
      query={query}
      connection={query.data?.user?.posts}
      empty={<Empty title="No posts yet" />}
      hidden={<Hidden user={user} />}
    >
      {({ node }) => <Post key={node.id} id={node.id} />}
    </Paged>
  );
}

function Connections({
  user,
  query: document,
}: {
  user: ProfileFragment;
  query: typeof FollowersDocument;
}) {
  const query = useQuery(document, {
    variables: { handle: user.handle },
    fetchPolicy: screenFetchPolicy(),
  });
  useRefetchWithRelationship(user, query.refetch);
  return (
    <Paged
      query={query}
      connection={query.data?.user?.people}
      empty={<Empty title="Nobody yet" />}
      hidden={<Hidden user={user} />}
    >
      {({ node }) => <PersonRow key={node.id} user={node} />}
    </Paged>
  );
}

/** Following and blocking change what the viewer may see of an account. */
function useRefetchWithRelationship(user: ProfileFragment, refetch: () => Promise<unknown>) {
  const relationship = `${user.viewerFollowState} ${user.viewerHasBlocked}`;
  const fetchedWith = useRef(relationship);
  useEffect(() => {
    // A failure comes back as the query's `error`.
    if (fetchedWith.current !== relationship) refetch().catch(() => {});
    fetchedWith.current = relationship;
  }, [relationship, refetch]);
}

function Hidden({ user }: { user: ProfileFragment }) {
  if (user.viewerHasBlocked)
    return <Empty title="You blocked this account" icon={<UserRoundX />} />;
  return (
    <Empty title="You can’t see this account’s activity" icon={<Lock />}>
      {user.isProtected && `Only followers whom @${user.handle} has approved can.`}
    </Empty>
  );
}
