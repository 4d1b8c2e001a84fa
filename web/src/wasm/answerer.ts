/** Gives requests to the core one at a time. While a long one pauses, others can go. */
import { flock } from "./fileSystem";
import type { Settings } from "./messages";
import { loadModule, type CoreModule } from "./module";

const pauseEveryMilliseconds = 40;

interface Job {
  line: string;
  bytes: Uint8Array;
  /** Without a reply when memory has run out. */
  finish: (reply?: ArrayBuffer) => void;
}

/** Long work of its own would keep the paused command waiting, and could not itself be stopped. */
const longWork = /^(run|continue|profile|compare|reduce|damage|quantize|optimize|classify)\b/;

export class Answerer {
  private readonly waiting: Job[] = [];
  /** The one under way, and then any that goes during its pause. */
  private readonly begun: { reply?: ArrayBuffer }[] = [];
  private readonly ticks = new MessageChannel();
  private nextPause = Infinity;
  private isBusy = false;
  module!: CoreModule;

  private constructor(
    readonly settings: Settings,
    private readonly onBroken: (error: unknown) => void,
  ) {}

  static async start(settings: Settings, onBroken: (error: unknown) => void): Promise<Answerer> {
    const made = new Answerer(settings, onBroken);
    made.module = await loadModule(settings, {
      deliver(ticket, reply, size) {
        const { buffer } = made.module.memory;
        if (reply) made.begun[ticket].reply = new Uint8Array(buffer, reply, size).slice().buffer;
      },
      shouldPause: () => performance.now() > made.nextPause && !made.module.standInsRunning,
      pause: () => made.pause(),
      flock: (descriptor, operation) => flock(made.module.FS, descriptor, operation),
    });
    if (!made.module._wasm_start(settings.threads)) throw new Error("There is too little memory.");
    return made;
  }

  get canPause(): boolean {
    return this.settings.pauses && this.module.answerWithPauses !== undefined;
  }

  /** `line` is the start of the request, after its sender. */
  answer(line: string, bytes: Uint8Array): Promise<ArrayBuffer | undefined> {
    return new Promise((finish) => {
      this.waiting.push({ line, bytes, finish });
      if (!this.isBusy) this.workThrough().catch(this.onBroken);
    });
  }

  private async workThrough(): Promise<void> {
    this.isBusy = true;
    for (let job; (job = this.waiting.shift());) {
      const words = this.begin(job);
      this.nextPause = this.canPause ? performance.now() + pauseEveryMilliseconds : Infinity;
      if (words && this.canPause) await this.module.answerWithPauses?.(...words);
      else if (words) this.module._wasm_answer(...words);
      job.finish(this.begun.pop()?.reply);
    }
    this.isBusy = false;
  }

  private begin({ bytes }: Job): [number, number, number] | undefined {
    const ticket = this.begun.push({}) - 1;
    const place = this.module._wasm_reserve(bytes.length) >>> 0;
    if (!place) return undefined;
    new Uint8Array(this.module.memory.buffer).set(bytes, place);
    return [place, bytes.length, ticket];
  }

  private async pause(): Promise<void> {
    this.nextPause = Infinity;
    await new Promise((resolve) => {
      this.ticks.port1.onmessage = resolve;
      this.ticks.port2.postMessage(null);
    });
    for (const job of [...this.waiting]) {
      const mayGo = this.module._wasm_is_free() && !longWork.test(job.line);
      if (!mayGo && !/^cancel\b/.test(job.line)) continue;
      this.waiting.splice(this.waiting.indexOf(job), 1);
      const words = this.begin(job);
      if (words) this.module._wasm_answer(...words);
      job.finish(this.begun.pop()?.reply);
    }
    this.nextPause = performance.now() + pauseEveryMilliseconds;
  }
}
