// Keeps the reader's place: what is in view, and what has the focus. A place is remembered by its
// rows (elements with a `data-id`), since a list may have changed by the time the reader is back.
import { makeVar } from "@apollo/client";

type Place = {
  /** Rows from the top of the window down. The first that still exists goes back where it was. */
  rows: { id: string; top: number }[];
  /** Lists load at least this many rows to find them. */
  depth: number;
  focus?: { row?: string; href: string };
};

const ROWS_REMEMBERED = 20;
// How many rows may have arrived above the place, before the search for it is given up.
const ROWS_ARRIVED = 200;

/** The place that is being looked for. While there is one, lists load without being scrolled. */
export const soughtPlace = makeVar<Place | null>(null);

const addressNow = () => location.pathname + location.search;
const allRows = () => [...document.querySelectorAll<HTMLElement>("main [data-id]")];
const rowOf = (element: Element | null) => element?.closest<HTMLElement>("[data-id]");
const findRow = (id: string) => document.querySelector(`main [data-id="${CSS.escape(id)}"]`);

let address = addressNow();
let hasReturned = false;
let focused: { element: Element; fallbacks: (Element | null | undefined)[] } | undefined;

/** Whether the reader came to this screen by Back, Forward or a reload. */
export const isReturning = () => hasReturned;

export function keepPlaces() {
  history.scrollRestoration = "manual";
  // These run before the router's listeners, so the screen that is being left is still there.
  addEventListener("popstate", () => move(true));
  addEventListener("pushState", () => move(false));
  addEventListener("replaceState", () => {
    address = addressNow();
  });
  addEventListener("pagehide", remember);
  for (const input of ["wheel", "pointerdown", "keydown"])
    addEventListener(input, () => soughtPlace(null), { passive: true });
  addEventListener("focusin", noteFocus);
  new MutationObserver(() => {
    rescueFocus();
    seek();
  }).observe(document.body, { childList: true, subtree: true });
  const [load] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  arrive(load?.type !== "navigate");
}

/** Scrolls to a row, loading the list as far as it takes. */
export function goToRow(id: string) {
  soughtPlace({ rows: [{ id, top: innerHeight / 2 }], depth: allRows().length + ROWS_ARRIVED });
  seek();
}

function move(isReturn: boolean) {
  remember();
  address = addressNow();
  arrive(isReturn);
  scrollTo(0, 0);
}

function arrive(isReturn: boolean) {
  hasReturned = isReturn;
  const place: Place | null = JSON.parse(
    sessionStorage.getItem(`fanline.place.${address}`) ?? "null",
  );
  soughtPlace(isReturn && (place?.rows.length || place?.focus) ? place : null);
}

function remember() {
  const rows = allRows();
  const first = rows.findIndex((row) => row.getBoundingClientRect().top >= 0);
  const href = document.activeElement?.closest("main a")?.getAttribute("href");
  const place: Place = soughtPlace() ?? {
    // At the top there is no place to keep: the reader wants whatever is newest.
    rows: (scrollY ? rows.slice(first).slice(0, ROWS_REMEMBERED) : []).map((row) => ({
      id: row.dataset.id ?? "",
      top: row.getBoundingClientRect().top,
    })),
    depth: (first < 0 ? rows.length : first) + ROWS_ARRIVED,
    focus: href ? { row: rowOf(document.activeElement)?.dataset.id, href } : undefined,
  };
  sessionStorage.setItem(`fanline.place.${address}`, JSON.stringify(place));
}

function seek() {
  const place = soughtPlace();
  if (!place) return;
  const anchor = place.rows.find(({ id }) => findRow(id));
  const distance = () =>
    anchor ? (findRow(anchor.id)?.getBoundingClientRect().top ?? 0) - anchor.top : 0;
  scrollBy(0, distance());
  const within = place.focus?.row ? findRow(place.focus.row) : document.querySelector("main");
  const link = within?.querySelector<HTMLElement>(
    `a[href="${CSS.escape(place.focus?.href ?? "")}"]`,
  );
  link?.focus({ preventScroll: true });

  const isFound = place.rows.length ? anchor && Math.abs(distance()) < 1 : link;
  const count = allRows().length;
  const isAllLoaded = count > 0 && !document.querySelector("main .skeleton");
  if (isFound || isAllLoaded || count > place.depth) soughtPlace(null);
}

function noteFocus({ target }: FocusEvent) {
  const element = target as Element;
  const row = rowOf(element);
  if (element.closest("dialog")) return;
  focused = { element, fallbacks: [row, row?.nextElementSibling, row?.previousElementSibling] };
}

/** When what had the focus is removed, the keyboard goes on from nearby, not from the page's start. */
function rescueFocus() {
  if (!focused || focused.element.isConnected || document.activeElement !== document.body) return;
  const row = focused.fallbacks.find((near) => near?.isConnected && near.matches("[data-id]"));
  ((row as HTMLElement) ?? document.querySelector("h1"))?.focus({ preventScroll: true });
}
