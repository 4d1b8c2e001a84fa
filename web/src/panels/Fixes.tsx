import type { JSX } from "preact";
import { byId } from "../core/core";
import { useReply } from "../workbench";
import { Problem } from "../ui/controls";

/** What is wrong with a node, in plain words. */
export function Fixes({ node }: { node: number }): JSX.Element {
  return <Problem text={useReply("node", byId(node)).reply?.problem} />;
}
