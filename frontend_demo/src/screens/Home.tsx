import { useReactiveVar } from "@apollo/client/react";
import { ArrowUp } from "lucide-react";
import { useEffect } from "react";
import { Link } from "wouter";
import { LoadMore } from "../components/Paged";
import { Screen } from "../components/Screen";
import { Empty, Outdated, Unloaded } from "../components/States";
import { Composer } from "../posts/Composer";
import { OUTBOX } from "../posts/Drafts";
import { Post } from "../posts/Post";
import { UnsentPost } from "../posts/UnsentPost";
import { useSession } from "../Session";
import { plural } from "../text";
import { shownIds } from "../timeline/state";

// Scrolled by less than this, the newest post is in view and another may push it down.
const NEAR_TOP_PIXELS = 120;
const CONNECTION_LABELS = { connecting: "Connecting", live: "Live", reconnecting: "Reconnecting" };

export function Home() {
  const { home: timeline, drafts } = useSession();
  const state = useReactiveVar(timeline.state);
  const { isLoaded, error, connection: status } = useReactiveVar(timeline.status);
  const unsent = Object.entries(useReactiveVar(drafts.all))
    .filter(([name]) => name.startsWith(OUTBOX))
    .sort()
    .reverse();
  const ids = shownIds(state);

  useEffect(() => {
    const report = () => timeline.setReaderAtTop(scrollY < NEAR_TOP_PIXELS);
    // After Back, the place has been restored only by the next frame.
    const frame = requestAnimationFrame(report);
    addEventListener("scroll", report, { passive: true });
    return () => {
      cancelAnimationFrame(frame);
      removeEventListener("scroll", report);
    };
  }, [timeline]);

  function showWaiting() {
    scrollTo(0, 0);
    timeline.setReaderAtTop(true);
    document.querySelector("h1")?.focus();
  }

  return (
    <Screen
      title="Home"
      status={
        <output className="connection" data-status={status}>
          {CONNECTION_LABELS[status]}
        </output>
      }
    >
      <div className="pill" role="status">
        {state.waiting.size > 0 && (
          <button type="button" className="button primary" onClick={showWaiting}>
            <ArrowUp /> {plural(state.waiting.size, "new post")}
          </button>
        )}
      </div>
      <Composer
        name="home"
        prompt="What’s happening?"
        action="Post"
        onSubmit={(name) => timeline.send(drafts.moveToOutbox(name))}
      />
      {unsent.map(([name, draft]) => (
        <UnsentPost key={name} name={name} draft={draft} send={() => timeline.send(name)} />
      ))}
      {isLoaded && <Outdated error={error} />}
      {ids.map((id) => (
        <Post key={id} id={id} />
      ))}
      {!isLoaded && <Unloaded error={error} />}
      {state.next && <LoadMore after={state.next} load={() => timeline.loadMore()} />}
      {isLoaded && !state.next && ids.length > 0 && <p className="ending">That’s everything.</p>}
      {isLoaded && !state.next && ids.length + unsent.length === 0 && (
        <Empty title="Your timeline is empty">
          Write your first post, or <Link href="/search">find people to follow</Link>.
        </Empty>
      )}
    </Screen>
  );
}
