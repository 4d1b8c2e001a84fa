/** Reads the replies that src/workspace/reply.c writes. */

const version = 1;
const headerSize = 8;
const arrayTypes = { uint8: Uint8Array, int32: Int32Array, float64: Float64Array };
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

interface Envelope {
  fields?: Record<string, unknown>;
  arrays?: Record<string, [type: keyof typeof arrayTypes, offset: number, count: number]>;
}

/** The reply's fields and arrays as one object. Throws if the command failed. */
export function decodeReply(bytes: ArrayBuffer): Record<string, unknown> {
  const [replyVersion, jsonSize] = new Uint32Array(bytes, 0, 2);
  if (replyVersion !== version) throw new Error("This page is out of date. Reload it.");
  const json = decoder.decode(new Uint8Array(bytes, headerSize, jsonSize));
  const { fields = {}, arrays = {} } = JSON.parse(json) as Envelope;
  if (typeof fields.error === "string") throw new Error(fields.error);
  for (const [name, [type, offset, count]] of Object.entries(arrays))
    fields[name] = new arrayTypes[type](bytes, headerSize + jsonSize + offset, count);
  return fields;
}

/** Without reading the whole of it: a failure's reply holds nothing else. */
export function hasFailed(bytes: ArrayBuffer): boolean {
  const start = '{"fields":{"error":"';
  return decoder.decode(bytes.slice(headerSize, headerSize + start.length)) === start;
}

export interface StringTable {
  text: Uint8Array;
  textEnds: Int32Array;
}

/** Decodes each text when it is first asked for. */
export function stringsOf({ text, textEnds }: StringTable): (index: number) => string {
  const known = new Map<number, string>();
  return (index) => {
    let string = known.get(index);
    if (string === undefined) {
      string = decoder.decode(text.subarray(index ? textEnds[index - 1] : 0, textEnds[index]));
      known.set(index, string);
    }
    return string;
  };
}
