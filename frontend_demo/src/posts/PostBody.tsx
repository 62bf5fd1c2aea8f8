// The parts of a post that a card, a quote and the reply dialog share.
import { ImageOff } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { Avatar, Name } from "../components/Identity";
import type { PostBodyFragment } from "../generated/graphql";
import { postPath, profilePath } from "../navigation";
import { PostText } from "./PostText";
import { Time } from "./Time";

type Props = { post: PostBodyFragment };

export function Byline({ post }: Props) {
  return (
    <header className="byline">
      <Link href={profilePath(post.author.handle)}>
        <Avatar user={post.author} />
        <Name user={post.author} />
      </Link>
      <Link href={postPath(post.id)} className="permalink">
        {post.editedAt && "edited · "}
        <Time value={post.createdAt} />
      </Link>
    </header>
  );
}

export function Gallery({ post }: Props) {
  if (post.media.length === 0) return null;
  return (
    <div className="gallery">
      {post.media.map((media, position) => (
        <Picture key={position} {...media} />
      ))}
    </div>
  );
}

function Picture({ url, altText, width, height }: PostBodyFragment["media"][number]) {
  const [isBroken, setBroken] = useState(false);
  const description = altText || "Attached image";
  return (
    <a href={url} target="_blank" rel="noreferrer nofollow ugc">
      {isBroken ? (
        <span>
          <ImageOff /> {description}
        </span>
      ) : (
        <img
          src={url}
          alt={description}
          width={width ?? undefined}
          height={height ?? undefined}
          loading="lazy"
          onError={() => setBroken(true)}
        />
      )}
    </a>
  );
}

export function Quote({ post }: Props) {
  return (
    <blockquote className="quote" data-path={postPath(post.id)}>
      <Byline post={post} />
      <PostText text={post.text} entities={post.entities} />
      <Gallery post={post} />
    </blockquote>
  );
}
