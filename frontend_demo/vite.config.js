import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

// `npm run dev` sends API requests on to a running `fanline up`.
const api = process.env.FANLINE_URL ?? "http://127.0.0.1:8000";

export default defineConfig({
  plugins: [react()],
  server: { proxy: { "/graphql": { target: api, ws: true }, "/client-config.json": api } },
  // The dev server is for the web client. It cannot pre-bundle the workers that GraphiQL imports.
  optimizeDeps: { entries: ["index.html"] },
  build: {
    outDir: "../fanline/server/bundle",
    emptyOutDir: true,
    reportCompressedSize: false,
    // GraphiQL's editor is this large. The web client loads none of it.
    chunkSizeWarningLimit: 5000,
    // Bundling drops most of the libraries' notices, so they ship in a file of their own.
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      input: ["index.html", "graphiql.html"],
      // GraphiQL's "use no memo" is for a compiler that this build does not run.
      checks: { moduleLevelDirective: false },
    },
  },
});
