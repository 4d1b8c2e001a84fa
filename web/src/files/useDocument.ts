import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { DeskState } from "../core/building";
import { messageOf, type Core } from "../core/core";
import type { ModelSummary, Status } from "../core/types";
import { preloadGraph } from "../graph/stage";
import type { Files } from "./files";

export interface Opened {
  core: Core;
  model: ModelSummary;
  status: Status;
}

interface Document {
  desk: DeskState;
  /** Absent on the start page, and for a model that cannot be read. */
  opened?: Opened;
  foreignEdits: number;
}

const restMilliseconds = 1000;

async function load(core: Core): Promise<Document> {
  preloadGraph(core);
  const asked = Promise.all([core.ask("model"), core.ask("status")]);
  asked.catch(() => undefined);
  const desk = await core.ask("desk");
  if (!desk.isOpen || desk.disk === "spoilt") return { desk, foreignEdits: 0 };
  const [model, status] = await asked;
  return { desk, opened: { core: core.within(desk.document), model, status }, foreignEdits: 0 };
}

function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** A browser has few connections to one server, so hidden tabs do not hold one. */
async function untilVisible(): Promise<void> {
  while (document.hidden)
    await new Promise((resolve) =>
      document.addEventListener("visibilitychange", resolve, { once: true }),
    );
}

/** Follows which model is open, whatever tab or program changes that. */
export function useDocument(core: Core, files: Files) {
  const [shown, setShown] = useState<Document>();
  const [offline, setOffline] = useState<string>();
  const latest = useRef<Document>();
  const queue = useRef<Promise<unknown>>(Promise.resolve());

  const catchUp = useCallback(
    (edited = false): Promise<DeskState | undefined> => {
      const step = async (): Promise<DeskState> => {
        const before = latest.current;
        const desk = before && (await core.ask("desk"));
        latest.current =
          desk && desk.document === before.desk.document
            ? { ...before, desk, foreignEdits: before.foreignEdits + Number(edited) }
            : await load(core);
        latest.current.desk.notSafe ||= files.whyNotSafe?.() ?? "";
        setShown(latest.current);
        setOffline(undefined);
        return latest.current.desk;
      };
      const done = queue.current.then(step).catch((error: unknown) => {
        setOffline(messageOf(error));
        return undefined;
      });
      queue.current = done;
      return done;
    },
    [core, files],
  );
  const sync = useCallback(() => catchUp(), [catchUp]);
  useLayoutEffect(() => void sync(), [sync]);

  const isLoaded = shown !== undefined;
  useEffect(() => {
    const watch = async (): Promise<void> => {
      let known = latest.current?.desk;
      await pause(restMilliseconds);
      while (known && files.awaitChange) {
        await untilVisible();
        try {
          const news = await files.awaitChange(known);
          if (news.edited || news.disk !== known.disk) await catchUp(news.edited);
          known = news;
        } catch (error) {
          setOffline(messageOf(error));
          await pause(3 * restMilliseconds);
          await catchUp(true);
        }
      }
    };
    if (isLoaded) void watch();
  }, [files, catchUp, isLoaded]);

  return { shown, offline, sync };
}
