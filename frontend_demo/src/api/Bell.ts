// The count of unread notifications, kept live for the whole session.
import { type ApolloClient, makeVar } from "@apollo/client";
import { Subject } from "rxjs";
import { BellDocument } from "../generated/graphql";

export class Bell {
  readonly unreadCount = makeVar(0);
  readonly changes = new Subject<void>();

  constructor(private readonly client: ApolloClient) {}

  /** Runs until the function that it returns is called. Each connection starts with the count. */
  follow() {
    const running = this.client.subscribe({ query: BellDocument }).subscribe(({ data }) => {
      if (!data) return;
      this.unreadCount(data.notificationUpdates.unreadCount);
      this.changes.next();
    });
    return () => running.unsubscribe();
  }
}
