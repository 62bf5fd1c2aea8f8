const segmenter = new Intl.Segmenter();

/** Characters as people count them, and as the server does. */
export function graphemes(text: string) {
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

/** Browsers choose glyphs and line breaks by language, and the page's own is English. */
export function languageOf(text: string) {
  if (/[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text)) return "ja";
  return /\p{sc=Hangul}/u.test(text) ? "ko" : undefined;
}

/** Runs together whatever comes after the first few lines. */
export function foldLines(text: string, most: number) {
  const lines = text.split(/\s*[\n\r\u2028\u2029]\s*/);
  return [...lines.slice(0, most - 1), lines.slice(most - 1).join(" ")].join("\n").trim();
}

export const compactNumber = new Intl.NumberFormat("en", { notation: "compact" }).format;

export function plural(count: number, one: string, many = `${one}s`) {
  return `${compactNumber(count)} ${count === 1 ? one : many}`;
}

/** For counts that the server stops at 100. */
export const upTo100 = (count: number) => (count < 100 ? String(count) : "99+");

/** NFKC undoes the full-width letters that an IME left switched on would type. */
export const typedHandle = (text: string) => text.normalize("NFKC").trim().replace(/^@/, "");
