// GraphiQL saves its tabs and its history in the browser. This keeps passwords out of what it saves.
const PREFIX = "graphiql:";
// The open tab's, which `tabState` has too. Variables by themselves do not show what they are for.
const DUPLICATES = [`${PREFIX}query`, `${PREFIX}variables`];
const STRINGS = /"""[\s\S]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?/g;

const ownKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));

export const storage = {
  getItem: (key: string) => localStorage.getItem(key),
  removeItem: (key: string) => localStorage.removeItem(key),
  setItem(key: string, value: string) {
    if (DUPLICATES.includes(key)) return localStorage.removeItem(key);
    const isJson = /^[[{]/.test(value);
    localStorage.setItem(key, isJson ? JSON.stringify(JSON.parse(value), withoutPasswords) : value);
  },
  clear: () => ownKeys().forEach(storage.removeItem),
  get length() {
    return ownKeys().length;
  },
};

/** An operation that mentions a password loses its strings and its variables. */
function withoutPasswords(_: string, saved: { query?: unknown; variables?: unknown } | null) {
  if (typeof saved?.query !== "string" || !/password/i.test(`${saved.query} ${saved.variables}`))
    return saved;
  return {
    ...saved,
    query: saved.query.replace(STRINGS, '""'),
    variables: null,
    lastSavedQuery: null,
  };
}

// What an earlier release saved.
for (const key of ownKeys()) storage.setItem(key, storage.getItem(key) ?? "");
