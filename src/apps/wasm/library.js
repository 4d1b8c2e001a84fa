// The functions that host.h imports. Most only lead to `Module.host`: see web/src/wasm/module.ts.
mergeInto(LibraryManager.library, {
  wasm_deliver: function (ticket, reply, size) {
    Module["host"].deliver(ticket, reply >>> 0, size >>> 0);
  },
  wasm_should_pause: function () {
    return Module["host"].shouldPause();
  },
  wasm_pause__postset: "_wasm_pause.suspends = true;",
  wasm_pause: function () {
    return Module["host"].pause();
  },
  wasm_lock: function (descriptor, operation) {
    return Module["host"] ? Module["host"].flock(descriptor, operation) : 0;
  },

  $decoding: {},
  wasm_open_decoder__deps: ["$decoding"],
  wasm_open_decoder: function (name) {
    var encoding = UTF8ToString(name >>> 0);
    try {
      new TextDecoder(encoding);
    } catch (unknown) {
      return 0;
    }
    decoding = { encoding: encoding, done: 0 };
    return 1;
  },
  wasm_decode__deps: ["$decoding"],
  wasm_decode: function (start, size, hasMore, out) {
    var heap = new Uint8Array(wasmMemory.buffer);
    start >>>= 0;
    // The browser takes plain UTF-16 for little-endian, whatever its mark says.
    if (!decoding.done && /^utf-16$/i.test(decoding.encoding) && heap[start] == 0xfe)
      decoding.encoding = "utf-16be";
    var fresh = function () {
      return new TextDecoder(decoding.encoding, { fatal: true });
    };
    decoding.decoder = decoding.decoder || fresh();
    try {
      var text = decoding.decoder.decode(heap.slice(start, start + size), { stream: !!hasMore });
    } catch (wrong) {
      var again = fresh();
      var good = 0;
      try {
        again.decode(heap.slice(start - decoding.done, start), { stream: true });
        for (; good < size - 1; good++)
          again.decode(heap.slice(start + good, start + good + 1), { stream: true });
      } catch (found) {}
      return -1 - good;
    }
    var bytes = new TextEncoder().encode(text);
    heap.set(bytes, out >>> 0);
    decoding.done += size;
    return bytes.length;
  },
});
