import { decodeReply } from "./reply";
import type { Transport } from "./transport";
import type { EditReply, Replies } from "./types";

/** Any text as one word of a command. */
export function quote(text: string): string {
  return `"${text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** A node or value by its id, and optionally an item inside it. */
export function byId(id: number, ...path: number[]): string {
  return [`#${id}`, ...path].join("/");
}

/** The C core, which does all the work. The page only sends it command lines. */
export class Core {
  constructor(private readonly transport: Transport) {}

  async ask<Command extends keyof Replies>(
    command: Command,
    words = "",
    attachment?: Blob,
  ): Promise<Replies[Command]> {
    return (await this.send(`${command} ${words}`, attachment)) as Replies[Command];
  }

  async send(line: string, attachment?: Blob): Promise<EditReply> {
    return decodeReply(await this.transport(new Blob([`${line}\n`, attachment ?? ""])));
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
