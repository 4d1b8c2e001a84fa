import { useWorkbench } from "../workbench";

/** Sends a field's edit. The field shows the error, and only what else the edit did is told. */
export function useCommit(): (line: string) => Promise<void> {
  const { attempt, notify, dismiss } = useWorkbench();
  return async (line) => {
    const { said = [] } = await attempt(line);
    if (said.length > 1) notify(said.join("\n"));
    else dismiss();
  };
}
