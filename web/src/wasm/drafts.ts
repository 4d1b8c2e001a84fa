/**
 * Keeps the core's drafts (src/workspace/desk/journal.c) in the browser's storage. Only those that
 * are open stay in memory. Each tab has a core of its own, and holds a Web Lock on its draft.
 */
import { messageOf } from "../core/core";
import { heldLocks, lockOf, locks, takenMessage } from "./draftLocks";
import { filesBelow, lockedPaths, pathsIn, removeTree, type FileSystem } from "./fileSystem";
import { Store, type Piece } from "./store";

/** As in src/apps/wasm/host.c. */
const stateFolder = "/state";
/** The worker of a page that is being reloaded can take seconds to end, if it is busy. */
const lockPatienceMilliseconds = 8000;

const troubles: Partial<Record<string, string>> = {
  QuotaExceededError: "the browser’s storage is full",
  SecurityError: "the browser forbids this site to store anything",
};

interface Stamp {
  size: number;
  changed: number;
}

function draftOf(path: string): string {
  return path.split("/")[2];
}

function isJournal(path: string): boolean {
  return path === `${stateFolder}/${draftOf(path)}/journal`;
}

export class Drafts {
  private readonly store = new Store();
  /** The files in memory, as the store has them or soon will. */
  private readonly stored = new Map<string, Stamp>();
  /** Those that did not get there. They go whole with the next change. */
  private readonly unstored = new Set<string>();
  private readonly releases = new Map<string, () => void>();
  private visits: Promise<unknown> = Promise.resolve();
  private isVisiting = false;
  /** Why the latest changes could not be stored; or empty. */
  trouble = "";

  constructor(private readonly fs: FileSystem) {
    fs.mkdirTree(stateFolder);
  }

  private get opened(): string[] {
    return lockedPaths(this.fs).filter(isJournal).map(draftOf);
  }

  /** The draft of the open model. The other that may be open has only files on their way. */
  get current(): string | undefined {
    return this.opened.find((draft) => this.hasJournal(draft));
  }

  private hasJournal(draft: string): boolean {
    const journal = `${stateFolder}/${draft}/journal`;
    return (
      pathsIn(this.fs, `${stateFolder}/${draft}`).includes(journal) && this.sizeOf(journal) > 0
    );
  }

  private sizeOf(path: string): number {
    return this.fs.stat(path).size;
  }

  private get inMemory(): string[] {
    return pathsIn(this.fs, stateFolder)
      .map(draftOf)
      .filter((name) => name.startsWith("draft-"));
  }

  /** Shows the stored drafts to a command: all of them in outline, or `only` one in full. */
  visit<Result>(only: string | undefined, command: () => Promise<Result>): Promise<Result> {
    const visit = async (): Promise<Result> => {
      this.isVisiting = true;
      try {
        await this.bringIn(only);
        return await command();
      } finally {
        this.isVisiting = false;
        // Without locks, a draft that looks abandoned may be open in another tab.
        if (!only && !locks) this.forgetRemovals();
        await this.save();
      }
    };
    const result = this.visits.then(visit);
    this.visits = result.catch(() => undefined);
    return result;
  }

  private forgetRemovals(): void {
    const yesterday = Date.now() - 24 * 3600_000;
    for (const [path, { changed }] of this.stored)
      if (changed > yesterday && !this.inMemory.includes(draftOf(path))) this.stored.delete(path);
  }

  private async lock(draft: string): Promise<boolean> {
    const manager = locks;
    if (!manager || this.releases.has(draft)) return true;
    const held = new Promise<void>((release) => this.releases.set(draft, release));
    const signal = AbortSignal.timeout(lockPatienceMilliseconds);
    return new Promise((answer) => {
      const hold = (): Promise<void> => (answer(true), held);
      manager.request(lockOf(draft), { signal }, hold).catch(() => {
        // Where storage is forbidden, so are locks, and no other tab can have the draft.
        this.releases.delete(draft);
        answer(!signal.aborted);
      });
    });
  }

  private async bringIn(only: string | undefined): Promise<void> {
    if (only && !(await this.lock(only))) throw new Error(takenMessage);
    const taken = only ? [] : await heldLocks();
    const here = this.inMemory;
    const files = new Map<string, Piece[]>();
    for (const piece of await this.store.list().catch(() => [])) {
      const draft = draftOf(piece.path);
      if ((only ?? draft) !== draft || here.includes(draft) || taken.includes(lockOf(draft)))
        continue;
      if (!files.get(piece.path)?.push(piece)) files.set(piece.path, [piece]);
    }
    const read = [...files].map(async ([path, pieces]) => {
      const whole = new Blob(pieces.map(({ bytes }) => bytes));
      const bytes = await (only || isJournal(path) ? whole : new Blob()).arrayBuffer();
      return { path, bytes, size: whole.size, changed: pieces[pieces.length - 1].changed };
    });
    for (const { path, bytes, size, changed } of await Promise.all(read)) {
      this.fs.mkdirTree(path.replace(/\/[^/]*$/, ""));
      this.fs.writeFile(path, new Uint8Array(bytes), { canOwn: true });
      // An outline needs only the size and the time.
      this.fs.lookupPath(path).node.usedBytes = size;
      this.fs.utime(path, changed, changed);
      this.stored.set(path, { size, changed });
    }
  }

  /** The files of a draft only grow, but for a journal that is cut back to its last whole record. */
  private gatherChanges(): { removed: string[]; added: Piece[] } {
    const present = this.inMemory
      .filter((draft) => this.hasJournal(draft))
      .flatMap((draft) => filesBelow(this.fs, `${stateFolder}/${draft}`))
      .filter((path) => !path.split("/")[3].startsWith("out-"));
    const stillThere = new Set(present);
    const removed = [...this.stored.keys()].filter((path) => !stillThere.has(path));
    for (const path of removed) this.stored.delete(path);
    const hasGrown = (path: string): boolean => this.stored.get(path)?.size !== this.sizeOf(path);
    if (removed.length || present.some(hasGrown)) {
      for (const path of this.unstored) this.stored.delete(path);
      this.unstored.clear();
    }
    const added: Piece[] = [];
    for (const path of present) {
      const { size, mtime } = this.fs.stat(path);
      const [before, changed] = [this.stored.get(path), mtime.getTime()];
      if (before?.size === size) continue;
      const offset = before && before.size < size ? before.size : 0;
      if (!offset) removed.push(path);
      const bytes = size ? [this.fs.lookupPath(path).node.contents.subarray(offset, size)] : [];
      added.push({ path, offset, changed, bytes: new Blob(bytes) });
      this.stored.set(path, { size, changed });
    }
    return { removed, added };
  }

  /** Stores what the core has written since the last time. */
  async save(): Promise<void> {
    const { removed, added } = this.gatherChanges();
    for (const draft of this.opened) void this.lock(draft);
    if (removed.length || added.length)
      try {
        await this.store.change(removed, added);
        if (!this.unstored.size) this.trouble = "";
      } catch (error) {
        this.trouble = troubles[(error as Error).name] ?? messageOf(error);
        for (const { path } of added) this.unstored.add(path);
      }
    if (!this.isVisiting && !this.trouble) this.letGoOfClosed();
  }

  private letGoOfClosed(): void {
    const { opened } = this;
    for (const draft of this.inMemory.filter((one) => !opened.includes(one))) {
      const files = filesBelow(this.fs, `${stateFolder}/${draft}`);
      if (
        files.some((path) => isJournal(path) && this.stored.get(path)?.size !== this.sizeOf(path))
      )
        continue;
      removeTree(this.fs, `${stateFolder}/${draft}`);
      for (const path of files) this.stored.delete(path);
    }
    for (const [draft, release] of this.releases) {
      if (opened.includes(draft)) continue;
      release();
      this.releases.delete(draft);
    }
  }
}
