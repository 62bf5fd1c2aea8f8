import { Lock, UserRoundX } from "lucide-react";
import { useFresh } from "../api/freshness";
import { nameOf } from "../components/Identity";
import { Paged } from "../components/Paged";
import { FollowButton, PersonRow } from "../components/People";
import { Screen, Tabs, tabsAt } from "../components/Screen";
import { Empty, Outdated, Unloaded } from "../components/States";
import {
  FollowersDocument,
  FollowingDocument,
  type ProfileFragment,
  UserPostsDocument,
  UserProfileDocument,
} from "../generated/graphql";
import { profilePath } from "../navigation";
import { Post } from "../posts/Post";
import { Feed, useTimeline } from "../timeline/Feed";
import { ProfileHeader, RemoveFollower } from "./ProfileHeader";

const TABS = {
  "": "Posts",
  replies: "Replies",
  followers: "Followers",
  following: "Following",
};

export function Profile({ handle, tab = "" }: { handle: string; tab?: string }) {
  const query = useFresh(UserProfileDocument, { handle });
  const user = query.data?.user;
  return (
    <Screen title={user ? nameOf(user) : "Profile"} canGoBack>
      {user === undefined && <Unloaded {...query} />}
      {user === null && (
        <Empty title="No such account" icon={<UserRoundX />}>
          Nobody here goes by @{handle}.
        </Empty>
      )}
      {user && (
        <>
          <Outdated {...query} />
          <ProfileHeader user={user} />
          <Tabs label="Profile" tabs={tabsAt(profilePath(user.handle), tab, TABS)} />
          {tab === "" && <Posts user={user} />}
          {tab === "replies" && <Everything user={user} />}
          {(tab === "followers" || tab === "following") && (
            <Connections user={user} tab={tab} key={tab} />
          )}
        </>
      )}
    </Screen>
  );
}

function Everything({ user }: { user: ProfileFragment }) {
  const timeline = useTimeline(`user:${user.id}`);
  const empty = <Empty title="No posts yet" />;
  return <Feed timeline={timeline} empty={empty} missing={<Hidden user={user} />} />;
}

/** No feed leaves an account's replies out, so this is a plain list. */
function Posts({ user }: { user: ProfileFragment }) {
  return (
    <Paged
      query={UserPostsDocument}
      variables={{ handle: user.handle }}
      select={(data) => data.user?.posts}
      empty={<Empty title="No posts yet" />}
      hidden={<Hidden user={user} />}
    >
      {({ node }) => <Post key={node.id} id={node.id} />}
    </Paged>
  );
}

function Connections({ user, tab }: { user: ProfileFragment; tab: "followers" | "following" }) {
  const canRemove = user.isViewer && tab === "followers";
  return (
    <Paged
      query={tab === "followers" ? FollowersDocument : FollowingDocument}
      variables={{ handle: user.handle }}
      select={(data) => data.user?.people}
      empty={<Empty title="Nobody yet" />}
      hidden={<Hidden user={user} />}
    >
      {({ node }) => (
        <PersonRow key={node.id} id={node.id}>
          {canRemove ? (
            <>
              <RemoveFollower user={node} label="Remove" />
              <FollowButton user={node} />
            </>
          ) : undefined}
        </PersonRow>
      )}
    </Paged>
  );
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
