import { Ban, Repeat2, VolumeX } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { Confirm } from "../components/Dialog";
import { Avatar, Name, tint } from "../components/Identity";
import { FollowButton, useRelationship } from "../components/People";
import {
  BlockDocument,
  FollowDocument,
  MuteDocument,
  type ProfileFragment,
  UnmuteDocument,
} from "../generated/graphql";
import { useSession } from "../Session";
import { languageOf, plural } from "../text";

const monthOf = new Intl.DateTimeFormat("en", { month: "long", year: "numeric" }).format;

export function ProfileHeader({ user }: { user: ProfileFragment }) {
  const { isSignedIn } = useSession();
  return (
    <section className="profile" style={tint(user)}>
      <div className="portrait">
        <Avatar user={user} />
        <div className="buttons">
          {isSignedIn && !user.isViewer && !user.viewerHasBlocked && <Moderation user={user} />}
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
          {user.bio}
        </p>
      )}
      <ul className="facts">
        <li>{plural(user.postCount, "post")}</li>
        <li>{plural(user.followerCount, "follower")}</li>
        <li>{plural(user.followingCount, "following", "following")}</li>
        <li>Joined {monthOf(new Date(user.createdAt))}</li>
      </ul>
    </section>
  );
}

function Moderation({ user }: { user: ProfileFragment }) {
  const change = useRelationship(user);
  const [isBlocking, setBlocking] = useState(false);
  return (
    <>
      {user.viewerFollowState === "FOLLOWING" && (
        <Switch
          label="Hide reposts"
          isOn={!user.viewerShowsReposts}
          onClick={() => change(FollowDocument, { showReposts: !user.viewerShowsReposts })}
        >
          <Repeat2 />
        </Switch>
      )}
      <Switch
        label="Mute"
        isOn={user.viewerHasMuted}
        onClick={() => change(user.viewerHasMuted ? UnmuteDocument : MuteDocument)}
      >
        <VolumeX />
      </Switch>
      <Switch label="Block" onClick={() => setBlocking(true)}>
        <Ban />
      </Switch>
      {isBlocking && (
        <Confirm
          title={`Block @${user.handle}?`}
          action="Block"
          onConfirm={() => change(BlockDocument)}
          onClose={() => setBlocking(false)}
        >
          You will stop following each other, and neither of you will see the other’s posts.
        </Confirm>
      )}
    </>
  );
}

type SwitchProps = { label: string; isOn?: boolean; onClick: () => void; children: ReactNode };

function Switch({ label, isOn, ...button }: SwitchProps) {
  return (
    <button
      type="button"
      className="icon-button outlined"
      title={label}
      aria-label={label}
      aria-pressed={isOn}
      {...button}
    />
  );
}
