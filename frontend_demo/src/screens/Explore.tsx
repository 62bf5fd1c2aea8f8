import { Screen } from "../components/Screen";
import { Empty } from "../components/States";
import { Connection, Feed, useTimeline } from "../timeline/Feed";

export function Explore() {
  const timeline = useTimeline("public");
  return (
    <Screen title="Explore" status={<Connection timeline={timeline} />}>
      <Feed timeline={timeline} empty={<Empty title="Nobody has posted yet" />} />
    </Screen>
  );
}
