// The functions that host.h imports. They only lead to `Module.host`: see web/src/wasm/module.ts.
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
  flock: function (descriptor, operation) {
    return Module["host"].flock(descriptor, operation);
  },
});
