import { useReactiveVar } from "@apollo/client/react";
import { Link } from "wouter";
import { Screen } from "../components/Screen";
import { Empty } from "../components/States";
import { Composer } from "../posts/Composer";
import { OUTBOX } from "../posts/Drafts";
import { UnsentPost } from "../posts/UnsentPost";
import { useSession } from "../Session";
import { Connection, Feed } from "../timeline/Feed";

export function Home() {
  const { home, drafts } = useSession();
  const unsent = Object.entries(useReactiveVar(drafts.all))
    .filter(([name]) => name.startsWith(OUTBOX))
    .sort()
    .reverse();
  const empty = (
    <Empty title="Your timeline is empty">
      Write your first post, or <Link href="/explore">find people to follow</Link>.
    </Empty>
  );

  return (
    <Screen title="Home" status={<Connection timeline={home} />}>
      <Feed timeline={home} empty={unsent.length === 0 && empty}>
        <Composer
          name="home"
          prompt="What’s happening?"
          action="Post"
          onSubmit={(name) => home.send(drafts.moveToOutbox(name))}
        />
        {unsent.map(([name, draft]) => (
          <UnsentPost key={name} name={name} draft={draft} send={() => home.send(name)} />
        ))}
      </Feed>
    </Screen>
  );
}
