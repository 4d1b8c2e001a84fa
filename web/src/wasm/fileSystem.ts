/** The files that the core sees, which Emscripten keeps in the worker's memory. */

interface Stream {
  path: string;
  node: object;
  isLocked?: boolean;
}

export interface FileSystem {
  streams: (Stream | null | undefined)[];
  readdir: (path: string) => string[];
  stat: (path: string) => { mode: number; size: number; ino: number; mtime: Date };
  isDir: (mode: number) => boolean;
  mkdirTree: (path: string) => void;
  rmdir: (path: string) => void;
  unlink: (path: string) => void;
  lookupPath: (path: string) => { node: { contents: Uint8Array<ArrayBuffer>; usedBytes: number } };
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

export function lockedPaths({ streams }: FileSystem): string[] {
  return streams.flatMap((stream) => (stream?.isLocked ? [stream.path] : []));
}

export function pathsIn(fs: FileSystem, folder: string): string[] {
  return fs.readdir(folder).flatMap((name) => (name.startsWith(".") ? [] : [`${folder}/${name}`]));
}

export function filesBelow(fs: FileSystem, path: string): string[] {
  if (!fs.isDir(fs.stat(path).mode)) return [path];
  return pathsIn(fs, path).flatMap((inner) => filesBelow(fs, inner));
}

export function removeTree(fs: FileSystem, path: string): void {
  const isFolder = fs.isDir(fs.stat(path).mode);
  for (const name of isFolder ? fs.readdir(path) : [])
    if (name !== "." && name !== "..") removeTree(fs, `${path}/${name}`);
  if (isFolder) fs.rmdir(path);
  else fs.unlink(path);
}
