// Lays a conversation out as a tree: each post, then its replies, oldest first.

export type Link = { id: string; replyToId: string | null };
/** A row without a post is a gap: replies name its id, but the viewer does not have it. */
export type Row = { id: string; depth: number; isGap: boolean };

/** The rows that lead to the subject, those that follow from it, and all the others. */
export function threaded(subject: Link, ancestors: Link[], replies: Link[]) {
  const line = [...ancestors, subject];
  const posts = new Map([...replies, ...line].map((post) => [post.id, post]));
  const onLine = new Set(line.map(({ id }) => id));
  const branches = [...posts.values()].filter(({ id }) => !onLine.has(id));
  const children = Map.groupBy(branches, ({ replyToId }) => replyToId ?? "");

  /** With a stack, since a chain of replies can be thousands deep. */
  function below(id: string, depth: number) {
    const rows: Row[] = [];
    const stack: Row[] = [];
    for (let row: Row | undefined = { id, depth: depth - 1, isGap: true }; row; row = stack.pop()) {
      rows.push(row);
      const ids = (children.get(row.id) ?? []).map((child) => child.id);
      for (const child of ids.sort().reverse())
        stack.push({ id: child, depth: row.depth + 1, isGap: false });
    }
    return rows.slice(1);
  }

  const gap = (id: string) => ({ id, depth: 0, isGap: true });
  const above = line.flatMap(({ id, replyToId }) => [
    ...(replyToId && !posts.has(replyToId) ? [gap(replyToId)] : []),
    ...(id === subject.id ? [] : [{ id, depth: 0, isGap: false }]),
  ]);
  const aboveIds = new Set(above.map(({ id }) => id));
  const lost = [...children.keys()].filter((id) => !posts.has(id) && !aboveIds.has(id));
  const orphans = lost.sort().flatMap((id) => [gap(id), ...below(id, 1)]);
  const beside = above.flatMap(({ id }) => below(id, 0));

  // Under the first post, everything follows from it, whatever is gone in between.
  return subject.replyToId
    ? { above, below: below(subject.id, 0), elsewhere: [...beside, ...orphans] }
    : { above, below: [...below(subject.id, 0), ...orphans], elsewhere: [] };
}
