import { useState } from "preact/hooks";

/** A preference that the browser keeps between visits. */
export function useStored<Value extends number | boolean>(
  key: string,
  usual: Value,
): [Value, (value: Value) => void] {
  const [value, setValue] = useState(() => {
    const text = localStorage.getItem(key);
    if (text === null) return usual;
    return (typeof usual === "number" ? Number(text) || usual : text === "true") as Value;
  });
  const store = (next: Value): void => {
    localStorage.setItem(key, String(next));
    setValue(next);
  };
  return [value, store];
}
