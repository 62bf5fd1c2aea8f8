// The count of unread notifications, kept live for the whole session.
import { type ApolloClient, makeVar } from "@apollo/client";
import { Subject } from "rxjs";
import { BellDocument } from "../generated/graphql";
import { persist, subscribe } from "./streams";

export class Bell {
  readonly unreadCount = makeVar(0);
  readonly changes = new Subject<void>();

  constructor(private readonly client: ApolloClient) {}

  /** Runs until the function that it returns is called. Each connection starts with the count. */
  follow() {
    const updates = subscribe(this.client, BellDocument, {}).pipe(persist());
    const running = updates.subscribe((data) => {
      if (!data) return;
      this.unreadCount(data.notificationUpdates.unreadCount);
      this.changes.next();
    });
    return () => running.unsubscribe();
  }
}
