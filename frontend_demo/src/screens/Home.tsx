import { useReactiveVar } from "@apollo/client/react";
import { ArrowUp } from "lucide-react";
import { useEffect } from "react";
import { Link } from "wouter";
import { errorMessage } from "../api/errors";
import { Avatar, Name } from "../components/Identity";
import { LoadMore } from "../components/Paged";
import { Screen } from "../components/Screen";
import { Empty, Failure, Loading } from "../components/States";
import { Composer } from "../posts/Composer";
import { Post } from "../posts/Post";
import { PostText } from "../posts/PostText";
import { useSession, useViewer } from "../Session";
import { plural } from "../text";
import { type Draft, shownIds } from "../timeline/state";

// Scrolled by less than this, the newest post is in view and another may push it down.
const NEAR_TOP_PIXELS = 120;
const CONNECTION_LABELS = { connecting: "Connecting", live: "Live", reconnecting: "Reconnecting" };

export function Home() {
  const { timeline, connection } = useSession();
  const state = useReactiveVar(timeline.state);
  const { isLoaded, error } = useReactiveVar(timeline.firstPage);
  const streamStatus = useReactiveVar(connection);
  // If the pages fail after a reset, nothing is listening although the stream never dropped.
  const status = error ? "reconnecting" : streamStatus;
  const ids = shownIds(state);

  useEffect(() => {
    const report = () => timeline.setReaderAtTop(scrollY < NEAR_TOP_PIXELS);
    // After Back, the browser has restored the scroll position only by the next frame.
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
        name="Home"
        prompt="What’s happening?"
        action="Post"
        onSubmit={(draft) => void timeline.send(draft)}
      />
      {state.drafts.map((draft) => (
        <UnsentPost key={draft.idempotencyKey} draft={draft} />
      ))}
      {ids.map((id) => (
        <Post key={id} id={id} />
      ))}
      {!isLoaded && (error ? <Failure error={error} /> : <Loading />)}
      {state.next && <LoadMore key={state.next} load={() => timeline.loadMore()} />}
      {isLoaded && !state.next && ids.length > 0 && <p className="ending">That’s everything.</p>}
      {isLoaded && !state.next && ids.length + state.drafts.length === 0 && (
        <Empty title="Your timeline is empty">
          Write your first post, or <Link href="/search">find people to follow</Link>.
        </Empty>
      )}
    </Screen>
  );
}

function UnsentPost({ draft }: { draft: Draft }) {
  const { timeline } = useSession();
  const user = useViewer()?.user;
  return (
    <article className="post unsent">
      <header className="byline">
        {user && (
          <span>
            <Avatar user={user} />
            <Name user={user} />
          </span>
        )}
      </header>
      <PostText text={draft.text} />
      {draft.error ? (
        <footer className="buttons">
          <p className="error" role="alert">
            {errorMessage(draft.error)}
          </p>
          <button type="button" className="button" onClick={() => timeline.discard(draft)}>
            Discard
          </button>
          <button type="button" className="button primary" onClick={() => timeline.send(draft)}>
            Try again
          </button>
        </footer>
      ) : (
        <footer className="context">Sending…</footer>
      )}
    </article>
  );
}
