/** What a tab had open, so that a reload comes back to it. */
import type { Core } from "../core/core";
import { readStored, writeStored } from "../ui/stored";
import { heldLocks, lockOf, takenMessage } from "./draftLocks";

const key = "onnxlab-tab-1";
/** Set as a page goes. A duplicate of a tab gets its memory without this. */
const leftKey = "onnxlab-tab-left";
const mostSettings = 200;
const longestSetting = 100_000;

interface Memory {
  draft?: string;
  /** The line that opened a model that has no draft yet. */
  opening?: string;
  /** The lines that have chosen inputs and breakpoints since, which no draft holds. */
  settings: string[];
  /** For the user, after a restart. */
  notice?: string;
}

const opens = /^(new|example|open|recover|close)\b/;
const sets = /^(console "?)?(input|seed|plan|t?break|watch|unbreak|disable|enable|condition)\b/;

export class TabMemory {
  private now: Memory = { settings: [] };
  private readonly before = JSON.parse(
    readStored(key, "sessionStorage") ?? JSON.stringify(this.now),
  ) as Memory;
  private readonly isReload = readStored(leftKey, "sessionStorage") !== null;

  constructor() {
    writeStored(leftKey, null, "sessionStorage");
    addEventListener("pageshow", () => writeStored(leftKey, null, "sessionStorage"));
    addEventListener("pagehide", () => writeStored(leftKey, "", "sessionStorage"));
  }

  get notice(): string | undefined {
    return this.before.notice;
  }

  change(changes: Partial<Memory>): void {
    this.now = { ...this.now, ...changes };
    writeStored(key, JSON.stringify(this.now), "sessionStorage");
  }

  noteDraft(draft: string | undefined): void {
    if (draft !== this.now.draft) this.change({ draft });
  }

  /** Of a command that has succeeded. One with an attachment cannot be sent again. */
  noteLine(line: string, hadAttachment: boolean): void {
    if (opens.test(line))
      this.change({ opening: /^(new|example)\b/.test(line) ? line : undefined, settings: [] });
    if (!sets.test(line)) return;
    const input = /^input \S+ /.exec(line)?.[0];
    const others = this.now.settings.filter((old) => !input || !old.startsWith(input));
    const repeats = !hadAttachment && line.length < longestSetting && others.length < mostSettings;
    this.change({ settings: repeats ? [...others, line] : others });
  }

  /** If that breaks the core, the next reload leads to the start page. */
  async resume(core: Core): Promise<void> {
    const { draft, opening, settings } = this.before;
    const line = draft ? `recover ${draft}` : opening;
    this.change({});
    if (!line) return;
    // After a reload, the draft is worth waiting for: its holder is the old page’s worker.
    if (draft && !this.isReload && (await heldLocks()).includes(lockOf(draft)))
      throw new Error(takenMessage);
    await core.send(line);
    for (const setting of settings) await core.send(setting).catch(() => undefined);
  }
}
