// Any feed as an endless list that is live, and resumes after a drop.
import { useReactiveVar } from "@apollo/client/react";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type ReactNode, useEffect, useMemo } from "react";
import { LoadMore } from "../components/Paged";
import { Outdated, Unloaded } from "../components/States";
import { goToRow } from "../place";
import { Post } from "../posts/Post";
import { useSession } from "../Session";
import { plural, upTo100 } from "../text";
import { useReadMarker } from "./marker";
import { shownIds } from "./state";
import { Timeline } from "./Timeline";

// Scrolled by less than this, the newest post is in view and another may push it down.
const NEAR_TOP_PIXELS = 120;
const LEFT_OFF = "left-off";
const CONNECTION_LABELS = { connecting: "Connecting", live: "Live", reconnecting: "Reconnecting" };

/** Follows a feed for as long as the component is shown. */
export function useTimeline(feed: string, pageSize?: number, downTo?: string) {
  const session = useSession();
  const timeline = useMemo(
    () => new Timeline(session, feed, pageSize, downTo),
    [session, feed, pageSize, downTo],
  );
  useEffect(() => timeline.follow(), [timeline]);
  return timeline;
}

export function Connection({ timeline }: { timeline: Timeline }) {
  const { connection, pages } = useReactiveVar(timeline.status);
  if (pages === "missing") return null;
  return (
    <output className="connection" data-status={connection}>
      {CONNECTION_LABELS[connection]}
    </output>
  );
}

type Props = {
  timeline: Timeline;
  empty: ReactNode;
  /** For a feed that does not exist, or is closed to the viewer. */
  missing?: ReactNode;
  /** Goes above the posts. */
  children?: ReactNode;
};

export function Feed({ timeline, empty, missing, children }: Props) {
  const state = useReactiveVar(timeline.state);
  const { pages, error } = useReactiveVar(timeline.status);
  const ids = shownIds(state);
  const unread = useReadMarker(timeline, ids[0]);
  const firstRead = unread ? ids.findIndex((id) => id < unread.oldestId) : -1;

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

  const rows = ids.map((id) => <Post key={id} id={id} />);
  if (firstRead > 0) {
    const line = (
      <p key={LEFT_OFF} className="divider" data-id={LEFT_OFF} tabIndex={-1}>
        Where you left off
      </p>
    );
    rows.splice(firstRead, 0, line);
  }

  return (
    <>
      <div className="pill" role="status">
        {state.waiting.size > 0 && (
          <button type="button" className="button primary" onClick={showWaiting}>
            <ArrowUp /> {plural(state.waiting.size, "new post")}
          </button>
        )}
      </div>
      {children}
      {pages === "awaited" ? <Unloaded error={error} /> : <Outdated error={error} />}
      {unread && (firstRead > 3 || (firstRead < 0 && state.next)) && (
        <button type="button" className="row-button" onClick={() => goToRow(LEFT_OFF)}>
          <ArrowDown /> {upTo100(unread.count)} since you last read
        </button>
      )}
      {rows}
      {state.next && <LoadMore after={state.next} load={() => timeline.loadMore()} />}
      {pages === "missing" && (missing ?? empty)}
      {pages === "loaded" &&
        !state.next &&
        (ids.length ? <p className="ending">That’s everything.</p> : empty)}
    </>
  );
}
