// Which posts a timeline shows, as pure functions of pages and events. Events come at least
// once and in any order, so everything here is keyed and sorted by id.

export type Page = { posts: { id: string }[]; next: string | null };

export type TimelineState = {
  ids: ReadonlySet<string>;
  /** Those of `ids` that came while the reader was scrolled down. */
  waiting: ReadonlySet<string>;
  /** Remembered, since a page that was already on its way may still hold them. */
  removed: ReadonlySet<string>;
  /** The oldest id that pages have reached. Below it the stream alone would leave gaps. */
  floor: string;
  next: string | null;
};

export const EMPTY: TimelineState = {
  ids: new Set(),
  waiting: new Set(),
  removed: new Set(),
  floor: "",
  next: null,
};

export function shownIds({ ids, waiting, floor }: TimelineState) {
  return [...ids]
    .filter((id) => id >= floor && !waiting.has(id))
    .sort()
    .reverse();
}

export function withPage(state: TimelineState, { posts, next }: Page): TimelineState {
  const kept = posts.map(({ id }) => id).filter((id) => !state.removed.has(id));
  return {
    ...state,
    ids: new Set([...state.ids, ...kept]),
    floor: next ? (posts.at(-1)?.id ?? state.floor) : "",
    next,
  };
}

/** Starts again from fresh pages. With `holdNew`, whatever is above the reader's posts waits. */
export function restarted(state: TimelineState, pages: Page[], holdNew: boolean): TimelineState {
  const fresh = pages.reduce(withPage, EMPTY);
  const top = shownIds(state)[0];
  const above = [...fresh.ids].filter((id) => top && id > top);
  const keepsPlace = holdNew && above.length < fresh.ids.size;
  return keepsPlace ? { ...fresh, waiting: new Set(above) } : fresh;
}

export function withPost(state: TimelineState, id: string, hold: boolean): TimelineState {
  const waits = hold && !state.ids.has(id) && id >= state.floor;
  return {
    ...state,
    ids: new Set(state.ids).add(id),
    waiting: waits ? new Set(state.waiting).add(id) : state.waiting,
    removed: without(state.removed, id),
  };
}

export function withoutPost(state: TimelineState, id: string): TimelineState {
  return {
    ...state,
    ids: without(state.ids, id),
    waiting: without(state.waiting, id),
    removed: new Set(state.removed).add(id),
  };
}

function without(ids: ReadonlySet<string>, id: string) {
  return new Set([...ids].filter((other) => other !== id));
}
