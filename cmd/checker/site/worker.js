// The worker's script. It runs after Go's wasm_exec.js, and is handed the compiled rules, so it loads nothing.

/**
 * @typedef {object} WorkerScope
 * @property {new () => {importObject: WebAssembly.Imports, run(instance: WebAssembly.Instance): Promise<void>}} Go
 * @property {(name: string, bytes: Uint8Array, client: string, os: string) => string} checkConfig
 * @property {string[]} clientNames
 * @property {(message: unknown) => void} postMessage
 * @property {(event: MessageEvent<WebAssembly.Module | import("./engine.js").Request>) => void} onmessage
 */
const scope = /** @type {WorkerScope} */ (/** @type {unknown} */ (globalThis));

scope.onmessage = async ({ data }) => {
  try {
    if (data instanceof WebAssembly.Module) {
      const go = new scope.Go();
      void go.run(await WebAssembly.instantiate(data, go.importObject));
      scope.postMessage({ value: scope.clientNames });
    } else {
      const { name, bytes, client, os } = /** @type {import("./engine.js").Request} */ (data);
      scope.postMessage({ value: JSON.parse(scope.checkConfig(name, bytes, client, os)) });
    }
  } catch {
    scope.postMessage({ failed: true });
  }
};
