/** Files in the browser's IndexedDB, each as pieces that follow one another. */

const version = 1;
const table = "pieces";

export interface Piece {
  path: string;
  offset: number;
  bytes: Blob;
  /** When the file last changed, in milliseconds since 1970. */
  changed: number;
}

function resultOf<Result>(request: IDBRequest<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error ?? new Error("the storage failed"));
  });
}

export class Store {
  private database?: Promise<IDBDatabase>;

  private async begin(mode: IDBTransactionMode): Promise<IDBObjectStore> {
    if (!this.database) {
      const request = indexedDB.open("onnxlab-drafts", version);
      request.onupgradeneeded = () =>
        request.result.createObjectStore(table, { keyPath: ["path", "offset"] });
      this.database = resultOf(request);
    }
    return (await this.database).transaction(table, mode).objectStore(table);
  }

  /** In the order of their paths and offsets. Their bytes stay on the disk until they are read. */
  async list(): Promise<Piece[]> {
    return resultOf((await this.begin("readonly")).getAll() as IDBRequest<Piece[]>);
  }

  /** Removes the files, and then adds the pieces; all or nothing. */
  async change(removed: string[], added: Piece[]): Promise<void> {
    const pieces = await this.begin("readwrite");
    for (const path of removed) pieces.delete(IDBKeyRange.bound([path, 0], [path, Infinity]));
    for (const piece of added) pieces.put(piece);
    const { transaction } = pieces;
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error ?? new Error("the storage failed"));
    });
  }
}
