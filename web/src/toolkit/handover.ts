/** Opening the toolkit from the workbench, and giving it the open model. */
import { messageOf, type Core } from "../core/core";
import { readStored, writeStored } from "../ui/stored";
import { prepare, type Subject } from "./orders";

export interface Workbench {
  /** Of the open model; "" for none. */
  title: () => Promise<string>;
  subject: (shapes: string[]) => Promise<Subject>;
}

export function workbenchOf(core: Core): Workbench {
  const title = async (): Promise<string> => {
    const desk = await core.ask("desk");
    return desk.isOpen ? desk.title : "";
  };
  return { title, subject: async (shapes) => prepare(core, await title(), { shapes }) };
}

type Question = { asking: number; shapes?: string[] };
type Answer = { answering: number; answer?: unknown; error?: string };

const storageKey = "toolkit-channel";
const patience = 3000;
let ownChannel: string | undefined;

/**
 * Without the program, the model is in the workbench's tab. That answers on a channel whose name
 * only its own link to the toolkit has.
 */
export function offerModel(core: Core): void {
  const fresh = crypto.getRandomValues(new Uint32Array(3)).join("-");
  const name = (ownChannel = readStored(storageKey, "sessionStorage") ?? fresh);
  // It is stored only across a reload, since a copy of this tab must not answer for it.
  const forget = (): void => writeStored(storageKey, null, "sessionStorage");
  forget();
  addEventListener("pageshow", forget);
  addEventListener("pagehide", () => writeStored(storageKey, name, "sessionStorage"));
  const channel = new BroadcastChannel(`toolkit ${name}`);
  const workbench = workbenchOf(core);
  channel.onmessage = ({ data: { asking, shapes } }: MessageEvent<Partial<Question>>) => {
    if (!asking) return;
    const reply = (answer: Omit<Answer, "answering">): void =>
      channel.postMessage({ answering: asking, ...answer });
    reply({});
    (shapes ? workbench.subject(shapes) : workbench.title()).then(
      (answer) => reply({ answer }),
      (error: unknown) => reply({ error: messageOf(error) }),
    );
  };
}

export function workbenchInTab(name: string): Workbench {
  const ask = (shapes?: string[]): Promise<unknown> => {
    const channel = new BroadcastChannel(`toolkit ${name}`);
    const asking = Math.random();
    return new Promise((resolve, reject) => {
      const gone = new Error("The workbench's tab is closed, and the open model was in it.");
      const timer = setTimeout(() => reject(gone), patience);
      channel.onmessage = ({ data }: MessageEvent<Answer>) => {
        if (data.answering !== asking) return;
        clearTimeout(timer);
        if (data.error) reject(new Error(data.error));
        else if (data.answer !== undefined) resolve(data.answer);
      };
      channel.postMessage({ asking, shapes });
    }).finally(() => channel.close());
  };
  return {
    title: () => ask() as Promise<string>,
    subject: (shapes) => ask(shapes) as Promise<Subject>,
  };
}

/** In a new tab, which on a static host needs this one for the open model. */
export function openToolkit(): void {
  const token = new URLSearchParams(location.search).get("token");
  const own = ownChannel ? ["workbench", ownChannel] : ["token", token ?? ""];
  open(`toolkit.html?${new URLSearchParams([own])}`, "_blank", "noopener");
}
