import { Link } from "wouter";
import { askFirst } from "../components/Dialog";
import { Choice } from "../components/Form";
import { Avatar, Name, tint } from "../components/Identity";
import { FollowButton, useRelationship } from "../components/People";
import {
  BlockDocument,
  FollowDocument,
  MuteDocument,
  type PersonFragment,
  type ProfileFragment,
  RemoveFollowerDocument,
  UnmuteDocument,
} from "../generated/graphql";
import { useSession } from "../Session";
import { foldLines, languageOf, plural } from "../text";

const BIO_LINES = 6;
const monthOf = new Intl.DateTimeFormat("en", { month: "long", year: "numeric" }).format;

export function ProfileHeader({ user }: { user: ProfileFragment }) {
  const { isSignedIn } = useSession();
  return (
    <section className="profile" style={tint(user)}>
      <div className="portrait">
        <Avatar user={user} />
        <div className="buttons">
          {user.isViewer ? (
            <Link href="/settings" className="button">
              Edit profile
            </Link>
          ) : (
            <FollowButton user={user} />
          )}
        </div>
      </div>
      <Name user={user} />
      {(user.followsViewer || user.viewerHasMuted) && (
        <p className="labels">
          {user.followsViewer && <span>Follows you</span>}
          {user.viewerHasMuted && <span>Muted</span>}
        </p>
      )}
      {user.bio && (
        <p className="post-text" dir="auto" lang={languageOf(user.bio)}>
          {foldLines(user.bio, BIO_LINES)}
        </p>
      )}
      <ul className="facts">
        <li>{plural(user.postCount, "post")}</li>
        <li>{plural(user.followerCount, "follower")}</li>
        <li>{plural(user.followingCount, "following", "following")}</li>
        <li>Joined {monthOf(new Date(user.createdAt))}</li>
      </ul>
      {isSignedIn && !user.isViewer && !user.viewerHasBlocked && <Moderation user={user} />}
    </section>
  );
}

function Moderation({ user }: { user: ProfileFragment }) {
  const change = useRelationship(user);
  const toggleReposts = () =>
    change(FollowDocument, {
      showReposts: !user.viewerShowsReposts,
      onlyIf: (now) => now.viewerFollowState === "FOLLOWING",
    });
  const block = () =>
    askFirst({
      title: `Block @${user.handle}?`,
      detail: "You will stop following each other, and neither of you will see the other’s posts.",
      action: "Block",
      act: () => change(BlockDocument),
    });
  return (
    <div className="buttons quiet">
      {user.viewerFollowState === "FOLLOWING" && (
        <Choice
          label={user.viewerShowsReposts ? "Hide reposts" : "Show reposts"}
          act={toggleReposts}
        />
      )}
      <Choice
        label={user.viewerHasMuted ? "Unmute" : "Mute"}
        act={() => change(user.viewerHasMuted ? UnmuteDocument : MuteDocument)}
      />
      {user.followsViewer && <RemoveFollower user={user} label="Remove follower" />}
      <Choice label="Block" act={block} />
    </div>
  );
}

export function RemoveFollower({ user, label }: { user: PersonFragment; label: string }) {
  const change = useRelationship(user);
  const remove = () =>
    askFirst({
      title: `Remove @${user.handle} from your followers?`,
      detail: "They aren’t told. Unless you protect your posts, they can follow you again.",
      action: "Remove",
      act: () => change(RemoveFollowerDocument),
    });
  return <Choice label={label} act={remove} />;
}
