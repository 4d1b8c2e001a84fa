import { useState } from "preact/hooks";

type Place = "localStorage" | "sessionStorage";

/** What the browser has refused to keep lasts as long as the page. */
const refused = new Map<string, string | null>();

export function readStored(key: string, place: Place = "localStorage"): string | null {
  try {
    if (!refused.has(key)) return window[place].getItem(key);
  } catch {
    // Even naming the storage throws where the user has forbidden it.
  }
  return refused.get(key) ?? null;
}

/** Null removes it. */
export function writeStored(key: string, text: string | null, place: Place = "localStorage"): void {
  try {
    if (text === null) window[place].removeItem(key);
    else window[place].setItem(key, text);
    refused.delete(key);
  } catch {
    refused.set(key, text);
  }
}

/** A preference that the browser keeps between visits. */
export function useStored<Value extends number | boolean>(
  key: string,
  usual: Value,
): [Value, (value: Value) => void] {
  const [value, setValue] = useState(() => {
    const text = readStored(key);
    if (text === null) return usual;
    return (typeof usual === "number" ? Number(text) || usual : text === "true") as Value;
  });
  const store = (next: Value): void => {
    writeStored(key, String(next));
    setValue(next);
  };
  return [value, store];
}
