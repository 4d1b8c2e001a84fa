import { decodeReply } from "./reply";
import type { Transport } from "./transport";
import type { EditReply, Replies } from "./types";

/** A name as a word, in quotes only if it needs them, so that the history is easy to read. */
export function word(name: string): string {
  return /^[A-Za-z][\w./-]*$/.test(name) && !reserved.test(name) ? name : quote(name);
}

const reserved = /^(as|before|true|false|inf(inity)?|nan|auto|all|keep|skip)$/i;

/** Any text as one word of a command. */
export function quote(text: string): string {
  return `"${text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** A node or value by its id, and optionally an item inside it. */
export function byId(id: number, ...path: number[]): string {
  return [`#${id}`, ...path].join("/");
}

/** One that nothing else has. */
export function newNumber(): number {
  return 1 + Math.floor(Math.random() * 2 ** 48);
}

/** Tells this tab's edits from those of others. */
export const tab = newNumber();

/** The C core, which does all the work. The page only sends it command lines. */
export class Core {
  /** The core refuses its commands once `document` has been closed, unless that is 0. */
  constructor(
    private readonly transport: Transport,
    private readonly document = 0,
  ) {}

  within(document: number): Core {
    return new Core(this.transport, document);
  }

  async ask<Command extends keyof Replies>(
    command: Command,
    words = "",
    attachment?: Blob,
  ): Promise<Replies[Command]> {
    return (await this.send(`${command} ${words}`, attachment)) as Replies[Command];
  }

  async send(line: string, attachment?: Blob): Promise<EditReply> {
    const text = `@${this.document}:${tab} ${line}\n`;
    // Making a Blob takes the browser milliseconds.
    const request = attachment ? new Blob([text, attachment]) : text;
    return decodeReply(await this.transport(request));
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
