/** Marks the page while it is behind the core, so that a script can wait for it to catch up. */
let unsettled = 0;

function count(change: number): void {
  unsettled += change;
  document.documentElement.toggleAttribute("data-updating", unsettled > 0);
}

export function updating<Result>(work: Promise<Result>): Promise<Result> {
  const end = (): void => count(-1);
  count(1);
  work.then(end, end);
  return work;
}
