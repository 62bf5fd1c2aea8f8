// What can be done with a post less often. It opens on the post as it is now, not as it was shown.
import { Bookmark, EyeOff, Flag, Heart, Pencil, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import { useChange } from "../api/changes";
import { useFresh } from "../api/freshness";
import { askFirst, closeDialog, openDialog } from "../components/Dialog";
import { Field, Form } from "../components/Form";
import { Unloaded } from "../components/States";
import { toast, toastError } from "../components/Toast";
import {
  BookmarkDocument,
  DeletePostDocument,
  type FullPostFragment,
  PostMenuDocument,
  ReportPostDocument,
  SetPostHiddenDocument,
  UnbookmarkDocument,
} from "../generated/graphql";
import { postPath } from "../navigation";
import { usePostLimits, useSession } from "../Session";
import { openComposer } from "./Composer";
import { markDeleted } from "./deleted";

export function PostMenu({ id, conversation }: Pick<FullPostFragment, "id" | "conversation">) {
  const firstId = conversation.replace("conversation:", "");
  const query = useFresh(PostMenuDocument, { id, firstId });
  if (!query.data) return <Unloaded {...query} />;
  const { node, first } = query.data;
  if (node?.__typename !== "Post") return <p className="ending">This post isn’t available.</p>;

  const startedThread = first?.__typename === "Post" && first.author.isViewer;
  return <Choices post={node} mayHide={startedThread || node.group?.viewerRole === "ADMIN"} />;
}

function Choices({ post, mayHide }: { post: FullPostFragment; mayHide: boolean }) {
  const change = useChange();
  const { id } = post;
  const isOwn = useSession().account === post.author.id;
  const editWindowMs = usePostLimits().editWindowSeconds * 1000;
  const mayEdit = isOwn && Date.now() - Date.parse(post.createdAt) < editWindowMs;

  function toggleBookmark() {
    closeDialog();
    if (post.viewerHasBookmarked)
      change(UnbookmarkDocument, { id }).then(() => toast("The bookmark is removed."), toastError);
    else change(BookmarkDocument, { id }).then(() => toast("It’s in your bookmarks."), toastError);
  }

  const edit = () =>
    openComposer("Edit post", {
      name: `edit ${id}`,
      target: {
        editedId: id,
        initial: { text: post.text, media: post.media.map(({ __typename, ...image }) => image) },
      },
      prompt: "Your post",
      action: "Save",
    });

  const setHidden = (hidden: boolean) => change(SetPostHiddenDocument, { id, hidden });
  // Once it is hidden the viewer cannot find it again, so this is the moment to undo.
  const offerUndo = () =>
    askFirst({
      title: "The post is hidden",
      detail: "Only its author can see it now.",
      refusal: "Done",
      action: "Bring it back",
      act: () => setHidden(false).catch(toastError),
    });

  async function report(value: (name: string) => string) {
    await change(ReportPostDocument, { id, reason: value("reason") });
    closeDialog();
    toast("Thank you. Your report was sent.");
  }
  const askReason = () =>
    openDialog(
      "Report this post",
      <Form action="Report" onSubmit={report}>
        <Field label="Reason" name="reason" hint="Its author isn’t told." multiline required />
      </Form>,
    );

  const remove = () =>
    askFirst({
      title: "Delete this post?",
      detail: "It goes from every timeline and from search. This can’t be undone.",
      action: "Delete",
      act: () => change(DeletePostDocument, { id }).then(() => markDeleted(id), toastError),
    });

  return (
    <div className="menu">
      <Item
        label={post.viewerHasBookmarked ? "Remove bookmark" : "Bookmark"}
        icon={<Bookmark />}
        act={toggleBookmark}
      />
      <Item label="Who liked it" icon={<Heart />} act={() => navigate(`${postPath(id)}/likes`)} />
      {mayEdit && <Item label="Edit" icon={<Pencil />} act={edit} />}
      {mayHide && !isOwn && (
        <Item
          label="Hide"
          icon={<EyeOff />}
          act={() => setHidden(true).then(offerUndo, toastError)}
        />
      )}
      {isOwn ? (
        <Item label="Delete" icon={<Trash2 />} act={remove} />
      ) : (
        <Item label="Report" icon={<Flag />} act={askReason} />
      )}
    </div>
  );
}

function Item({ label, icon, act }: { label: string; icon: ReactNode; act: () => unknown }) {
  return (
    <button type="button" className="destination" onClick={act}>
      {icon}
      {label}
    </button>
  );
}
