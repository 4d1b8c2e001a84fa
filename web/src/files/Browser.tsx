/** A folder of the core's machine, as a list to choose from. */
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Listing } from "../core/building";
import { messageOf } from "../core/core";
import { useDesk } from "../desk";
import { Icon, IconButton, Problem } from "../ui/controls";
import { formatBytes, formatCount, formatTime } from "../ui/format";

export function useListing(toSave = false) {
  const { files, desk } = useDesk();
  const [folder, go] = useState(desk.near.replace(/\/[^/]*$/, ""));
  const [listing, setListing] = useState<Listing>();
  const [error, setError] = useState<string>();
  useEffect(() => {
    setError(undefined);
    files.browse?.(folder, toSave).then(setListing, (cause: unknown) => setError(messageOf(cause)));
  }, [files, folder, toSave]);
  const pathOf = (name: string): string =>
    /^~?\//.test(name) ? name : `${listing?.folder ?? "."}/${name}`;
  return { listing, error, go, pathOf };
}

interface BrowserProps extends ReturnType<typeof useListing> {
  sort: "model" | "data";
  chosen: string;
  onChoose: (name: string) => void;
}

export function Browser({ listing, error, go, sort, chosen, onChoose }: BrowserProps): JSX.Element {
  if (!listing) return <Problem text={error} />;
  const { folder, parent, tops, entries, total } = listing;
  const shown = ["folder", sort].flatMap((one) => entries.filter((entry) => entry.sort === one));
  return (
    <div class="browser">
      <div class="row">
        <IconButton icon="up" label="Up one folder" disabled={!parent} onClick={() => go(parent)} />
        {tops.length > 1 ? (
          <select
            class="grow"
            aria-label="Folder"
            value={folder}
            onChange={({ currentTarget }) => go(currentTarget.value)}
          >
            {[...new Set([folder, ...tops])].map((top) => (
              <option key={top}>{top}</option>
            ))}
          </select>
        ) : (
          <span class="grow clipped muted" title={folder}>
            {folder}
          </span>
        )}
      </div>
      <div class="browser-list" role="group" aria-label="Files">
        {shown.map((entry) => (
          <button
            key={entry.path}
            type="button"
            class="link"
            aria-current={entry.name === chosen}
            onClick={() => (entry.sort === "folder" ? go(entry.path) : onChoose(entry.name))}
            onDblClick={({ currentTarget }) =>
              entry.sort !== "folder" && currentTarget.form?.requestSubmit()
            }
          >
            <Icon name={entry.sort === "folder" ? "folder" : "file"} />
            <span class="grow clipped">{entry.name}</span>
            {entry.sort !== "folder" && (
              <span class="muted">
                {formatBytes(entry.size)} · {formatTime(entry.changed)}
              </span>
            )}
          </button>
        ))}
        {!shown.length && listing.isOpened && (
          <p class="muted">No {sort === "model" ? "models" : "tensor files"} here.</p>
        )}
        {total > entries.length && (
          <p class="muted">{formatCount(total - entries.length)} more can be typed by name.</p>
        )}
      </div>
      <Problem text={error} />
    </div>
  );
}
