// Types the operations in src/operations/ from the server's schema, and fails on an invalid one.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { codegen } from "@graphql-codegen/core";
import * as documentNodes from "@graphql-codegen/typed-document-node";
import * as operationTypes from "@graphql-codegen/typescript-operations";
import { parse } from "graphql";

const read = (path) => parse(readFileSync(path, "utf8"));
const filename = "src/generated/graphql.ts";

const source = await codegen({
  filename,
  schema: read("../schema.graphql"),
  documents: readdirSync("src/operations").map((name) => ({
    location: name,
    document: read(`src/operations/${name}`),
  })),
  plugins: [{ operationTypes: {} }, { documentNodes: {} }],
  pluginMap: { operationTypes, documentNodes },
  config: {
    nonOptionalTypename: true,
    skipTypeNameForRoot: true,
    useTypeImports: true,
    scalars: { DateTime: "string", FeedKey: "string", JSON: "unknown" },
  },
});

mkdirSync("src/generated", { recursive: true });
writeFileSync(filename, source);
