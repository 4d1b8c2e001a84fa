/** The files that the core sees, which Emscripten keeps in the worker's memory. */

interface Stream {
  node: object;
  isLocked?: boolean;
}

export interface FileSystem {
  streams: (Stream | null | undefined)[];
  readdir: (path: string) => string[];
  stat: (path: string) => { mode: number; size: number; ino: number; mtime: Date };
  isDir: (mode: number) => boolean;
  mkdirTree: (path: string) => void;
  readFile: (path: string) => Uint8Array<ArrayBuffer>;
  writeFile: (path: string, bytes: Uint8Array, options: { canOwn: boolean }) => void;
  utime: (path: string, read: number, changed: number) => void;
}

const unlock = 8;

/** The core tells its open drafts from the others by their locks, and Emscripten keeps none. */
export function flock({ streams }: FileSystem, descriptor: number, operation: number): number {
  const own = streams[descriptor];
  if (!own || streams.some((other) => other !== own && other?.isLocked && other.node === own.node))
    return -1;
  own.isLocked = !(operation & unlock);
  return 0;
}
