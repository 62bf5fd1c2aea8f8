import { Compass } from "lucide-react";
import { Link } from "wouter";
import { Screen } from "../components/Screen";
import { Empty } from "../components/States";

export function NotFound() {
  return (
    <Screen title="Not found" canGoBack>
      <Empty title="There’s nothing at this address" icon={<Compass />}>
        <Link href="/">Go home</Link>
      </Empty>
    </Screen>
  );
}
