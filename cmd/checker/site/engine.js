// Runs the rules in a worker, which is ended if a check takes too long.

/** @typedef {{name: string, bytes: Uint8Array, client: string, os: string}} Request */

/** @param {string} name */
async function download(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name}: ${response.status}`);
  return response.arrayBuffer();
}

export class Engine {
  /** @type {Worker | undefined} */
  #worker;
  #module;
  #script;
  /** @type {string[]} */
  clients = [];

  /**
   * @param {WebAssembly.Module} module
   * @param {string} script The address of the worker's script, which is held in memory.
   */
  constructor(module, script) {
    this.#module = module;
    this.#script = script;
  }

  /** Fetches all that will ever be needed, and then has the browser refuse any further connection. */
  static async load() {
    const [rules, runtime, worker] = await Promise.all([download("checker.wasm"), download("wasm_exec.js"), download("worker.js")]);
    const policy = Object.assign(document.createElement("meta"), { httpEquiv: "Content-Security-Policy", content: "connect-src 'none'" });
    document.head.append(policy);
    const script = URL.createObjectURL(new Blob([runtime, "\n", worker], { type: "text/javascript" }));
    const engine = new Engine(await WebAssembly.compile(rules), script);
    await engine.#start();
    return engine;
  }

  async #start() {
    this.#worker = new Worker(this.#script);
    this.clients = /** @type {string[]} */ (await this.#ask(this.#worker, this.#module, 120_000));
    return this.#worker;
  }

  /**
   * @param {Request} request
   * @param {number} limit In milliseconds.
   * @returns {Promise<import("./view.js").Answer>}
   */
  async check(request, limit) {
    const worker = this.#worker ?? (await this.#start());
    return /** @type {import("./view.js").Answer} */ (await this.#ask(worker, request, limit));
  }

  /**
   * @param {Worker} worker
   * @param {WebAssembly.Module | Request} message
   * @param {number} limit
   * @returns {Promise<unknown>}
   */
  #ask(worker, message, limit) {
    return new Promise((resolve, reject) => {
      const fail = (/** @type {string} */ reason) => {
        clearTimeout(timer);
        worker.terminate();
        this.#worker = undefined;
        reject(new Error(`${reason}, so there is no result. The command mcpcensus scan runs the same rules`));
      };
      const timer = setTimeout(() => fail(`the check was stopped at its time limit of ${limit / 1000} s`), limit);
      worker.onerror = () => fail("the rules could not be started");
      worker.onmessage = ({ data }) => {
        clearTimeout(timer);
        if (data.failed) fail("the rules failed");
        else resolve(data.value);
      };
      worker.postMessage(message);
    });
  }
}
