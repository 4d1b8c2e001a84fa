// Loads the part of the core that cmake/wasm_finish.cmake has moved to a file of its own. Until then,
// its places in the table of functions hold stand-ins. Each thread has a table, and does this anew.
var toolsAddress = import.meta.url.replace(/\.js$/, "-tools.wasm");
var hasTools = false;

function addTools(bytes) {
  if (hasTools) return;
  new WebAssembly.Instance(new WebAssembly.Module(bytes), { primary: wasmExports });
  hasTools = true;
}

// Both ways ask the host, since a copy in the browser's cache may belong to another build.
function fetchToolsNow() {
  try {
    var request = new XMLHttpRequest();
    request.open("GET", toolsAddress, false);
    request.setRequestHeader("Cache-Control", "max-age=0");
    request.responseType = "arraybuffer";
    request.send();
    addTools(request.response);
  } catch (cause) {
    throw new Error(toolsAddress + " could not be fetched", { cause });
  }
}

Module["fetchTools"] = async function () {
  var response = await fetch(toolsAddress, { cache: "no-cache" });
  if (response.ok) addTools(await response.arrayBuffer());
};

// WebAssembly cannot be suspended from under a stand-in.
Module["standInsRunning"] = 0;

function standInFor(_, place) {
  return function (...words) {
    if (!hasTools) fetchToolsNow();
    Module["standInsRunning"]++;
    try {
      return wasmTable.get(Number(place))(...words);
    } finally {
      Module["standInsRunning"]--;
    }
  };
}

var getOwnImports = getWasmImports;
getWasmImports = () => ({ ...getOwnImports(), placeholder: new Proxy({}, { get: standInFor }) });
