// What a Lab does in JupyterLab's page.
window.lab = {
  /** @returns {any} the open notebook's panel */
  panel: () => [...jupyterapp.shell.widgets("main")].find((w) => w.sessionContext),

  /** @param {() => unknown} happened @returns {Promise<void>} */
  async until(happened) {
    for (const deadline = Date.now() + 120e3; !happened(); await new Promise((resume) => setTimeout(resume, 50))) {
      if (Date.now() > deadline) throw new Error(`waited in vain for ${happened}`);
    }
  },

  /** @returns {Promise<void>} once the kernel is idle and the side bar is away */
  async opened() {
    await this.until(() => window.jupyterapp && document.querySelector(".jp-Notebook .jp-Cell"));
    await jupyterapp.restored;
    jupyterapp.shell.collapseLeft();
    await this.until(() => this.panel()?.sessionContext.session?.kernel?.status === "idle");
    await this.until(() => !document.querySelector("#jupyterlab-splash"));
  },

  /** Runs all cells, as the menu does. @returns {Promise<void>} */
  async runAll() {
    jupyterapp.shell.activateById(this.panel().id);
    await jupyterapp.commands.execute("notebook:clear-all-cell-outputs");
    await jupyterapp.commands.execute("notebook:run-all-cells");
  },

  /** @returns {Promise<{id: string, count: ?number, text: string, failed: boolean, images: number, broken: number}[]>} */
  async cells() {
    const code = this.panel().content.widgets.filter((cell) => cell.model.type === "code");
    return Promise.all(code.map(async ({ model, outputArea: { node } }) => {
      const images = await Promise.allSettled([...node.querySelectorAll("img")].map((img) => img.decode()));
      return {
        id: model.id,
        count: model.executionCount,
        text: node.innerText,
        failed: model.outputs.toJSON().some((output) => output.output_type === "error"),
        images: images.length,
        broken: images.filter((image) => image.status === "rejected").length,
      };
    }));
  },

  /** @param {"Light"|"Dark"} name @returns {Promise<void>} */
  async theme(name) {
    await jupyterapp.commands.execute("apputils:change-theme", { theme: `JupyterLab ${name}` });
    await this.until(() => document.body.dataset.jpThemeName === `JupyterLab ${name}`);
    await this.until(() => !document.querySelector("#jupyterlab-splash"));
  },

  /** @returns {Promise<number>} the height of a window that shows every cell */
  async height() {
    const { outerNode, widgets } = this.panel().content;
    outerNode.scrollTop = 0;
    return Math.ceil(widgets.at(-1).node.getBoundingClientRect().bottom) + 90;
  },
};
