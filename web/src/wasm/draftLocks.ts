/** A tab holds a Web Lock on the draft that it has open. */

/** Pages that are not secure have none. */
export const locks = navigator.locks as LockManager | undefined;
export const takenMessage = "those edits are open in another tab";

export function lockOf(draft: string): string {
  return `onnxlab-${draft}`;
}

export async function heldLocks(): Promise<(string | undefined)[]> {
  const state = await locks?.query().catch(() => undefined);
  return (state?.held ?? []).map(({ name }) => name);
}
