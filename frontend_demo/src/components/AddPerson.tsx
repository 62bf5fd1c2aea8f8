import { useApolloClient } from "@apollo/client/react";
import { useState } from "react";
import { Objection } from "../api/errors";
import { AccountDocument } from "../generated/graphql";
import { typedHandle } from "../text";
import { Field, Form } from "./Form";

export function AddPerson({ add }: { add: (userId: string) => Promise<unknown> }) {
  const client = useApolloClient();
  const [added, setAdded] = useState(0);

  async function submit(value: (name: string) => string) {
    const handle = typedHandle(value("handle"));
    const { data } = await client.query({
      query: AccountDocument,
      variables: { handle },
      fetchPolicy: "network-only",
    });
    if (!data?.user) throw new Objection("handle", `Nobody here goes by @${handle}.`);
    await add(data.user.id);
    setAdded(added + 1);
  }

  return (
    <section className="section inline">
      <Form key={added} action="Add" onSubmit={submit}>
        <Field
          label="Add someone by handle"
          name="handle"
          autoCapitalize="none"
          autoFocus={added > 0}
          required
        />
      </Form>
    </section>
  );
}
