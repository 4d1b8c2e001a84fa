// Loads the part of the core that cmake/wasm_split.cmake has moved to a file of its own. Until then,
// its places in the table of functions hold stand-ins. Each thread has a table, and does this anew.
var toolsAddress = import.meta.url.replace(/\.js$/, "-tools.wasm");
var hasTools = false;

function addTools(bytes) {
  if (hasTools) return;
  new WebAssembly.Instance(new WebAssembly.Module(bytes), { primary: wasmExports });
  hasTools = true;
}

function fetchToolsNow() {
  var request = new XMLHttpRequest();
  request.open("GET", toolsAddress, false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status != 200) throw new Error(toolsAddress + " cannot be loaded");
  addTools(request.response);
}

Module["fetchTools"] = async function () {
  var response = await fetch(toolsAddress);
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
