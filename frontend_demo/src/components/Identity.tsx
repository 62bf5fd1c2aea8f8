import { Lock } from "lucide-react";
import { useState } from "react";
import type { AuthorFragment } from "../generated/graphql";
import { graphemes, languageOf } from "../text";

type Props = { user: AuthorFragment };

export const nameOf = (user: AuthorFragment) => user.displayName || user.handle;

/** Gives each handle a colour of its own, through the CSS variable `--hue`. */
export function tint({ handle }: { handle: string }) {
  const hue = [...handle].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 359, 7);
  return { "--hue": hue } as React.CSSProperties;
}

export function Avatar({ user }: Props) {
  const [brokenUrl, setBrokenUrl] = useState<string | null>(null);
  const url = user.avatarUrl;
  return (
    <span className="avatar" style={tint(user)} aria-hidden>
      {url && url !== brokenUrl ? (
        <img src={url} alt="" loading="lazy" onError={() => setBrokenUrl(url)} />
      ) : (
        graphemes(nameOf(user))[0]?.toUpperCase()
      )}
    </span>
  );
}

export function Name({ user }: Props) {
  return (
    <span className="name">
      <strong>
        <bdi lang={languageOf(user.displayName)}>{nameOf(user)}</bdi>
        {user.isProtected && <Lock role="img" aria-label="Protected" />}
      </strong>{" "}
      <span className="handle">@{user.handle}</span>
    </span>
  );
}
