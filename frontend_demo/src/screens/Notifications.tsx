import { useApolloClient } from "@apollo/client/react";
import { AtSign, Bell, Heart, MessageCircle, Quote, Repeat2, UserRoundPlus } from "lucide-react";
import { Fragment, useEffect, useMemo, useState } from "react";
import { merge } from "rxjs";
import { Link } from "wouter";
import { markRead } from "../api/changes";
import { polls, usePageIsSeen } from "../api/freshness";
import { nameOf } from "../components/Identity";
import { Paged } from "../components/Paged";
import { Screen } from "../components/Screen";
import { Empty } from "../components/States";
import {
  MarkNotificationsReadDocument,
  type NotificationFragment,
  NotificationsDocument,
} from "../generated/graphql";
import { postPath, profilePath } from "../navigation";
import { Post } from "../posts/Post";
import { Time } from "../posts/Time";
import { useSession } from "../Session";
import { foldLines, languageOf, plural } from "../text";

const KINDS = {
  FOLLOW: { icon: <UserRoundPlus />, deed: "followed you" },
  FOLLOW_REQUEST: { icon: <UserRoundPlus />, deed: "asked to follow you" },
  FOLLOW_APPROVED: { icon: <UserRoundPlus />, deed: "approved your request" },
  LIKE: { icon: <Heart />, deed: "liked your post" },
  REPOST: { icon: <Repeat2 />, deed: "reposted your post" },
  REPLY: { icon: <MessageCircle />, deed: "replied" },
  QUOTE: { icon: <Quote />, deed: "quoted you" },
  MENTION: { icon: <AtSign />, deed: "mentioned you" },
};

export function Notifications() {
  const { bell } = useSession();
  // The bell is silent when one that has been read is undone.
  const moments = useMemo(() => merge(bell.changes, polls), [bell]);
  return (
    <Screen title="Notifications">
      <Paged
        query={NotificationsDocument}
        variables={{}}
        moments={moments}
        select={(data) => data.viewer?.notifications}
        // The server may have kinds that are newer than this page.
        arrange={(edges) => edges.filter(({ node }) => node.kind in KINDS)}
        empty={
          <Empty title="Nothing yet" icon={<Bell />}>
            Likes, replies, mentions and new followers come here.
          </Empty>
        }
      >
        {({ node, cursor }, position) => (
          <Fragment key={node.id}>
            {position === 0 && <MarkRead cursor={cursor} />}
            <Notification {...node} />
          </Fragment>
        )}
      </Paged>
    </Screen>
  );
}

/** Up to the newest that was shown, so one that comes meanwhile stays unread. */
function MarkRead({ cursor }: { cursor: string }) {
  const client = useApolloClient();
  const isSeen = usePageIsSeen();
  useEffect(() => {
    if (isSeen) markRead(client, MarkNotificationsReadDocument, { cursor });
  }, [client, cursor, isSeen]);
  return null;
}

function Notification({ id, kind, actors, actorCount, post, ...when }: NotificationFragment) {
  // It stays marked while this screen is open, although showing it has made it read.
  const [isNew, setNew] = useState(false);
  if (when.isUnread && !isNew) setNew(true);
  const others = actorCount - actors.length;
  const isOwnPost = kind === "LIKE" || kind === "REPOST";
  const showsPost = post && !isOwnPost;

  return (
    <div className="notification" data-id={id} data-new={isNew || undefined} tabIndex={-1}>
      <header>
        {KINDS[kind].icon}
        <div>
          {isNew && <span className="visually-hidden">New: </span>}
          {actors.map((actor, position) => (
            <Fragment key={actor.id}>
              {position > 0 && (position === actorCount - 1 ? " and " : ", ")}
              <Link href={profilePath(actor.handle)}>
                <bdi lang={languageOf(actor.displayName)}>{nameOf(actor)}</bdi>
              </Link>
            </Fragment>
          ))}
          {others > 0 && ` and ${plural(others, "other")}`} {KINDS[kind].deed}
        </div>
        {!showsPost && (
          <small>
            <Time value={when.updatedAt} />
          </small>
        )}
      </header>
      {kind === "FOLLOW_REQUEST" && (
        <Link href="/settings/requests" className="button">
          Review requests
        </Link>
      )}
      {showsPost && <Post id={post.id} />}
      {post && isOwnPost && (
        <Link href={postPath(post.id)} className="excerpt" dir="auto" lang={languageOf(post.text)}>
          {foldLines(post.text, 1) || "See the post"}
        </Link>
      )}
    </div>
  );
}
