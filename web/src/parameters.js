/** A pipeline's live parameters, by the numbers that its streams and nodes know them by. */
export class Parameters {
  #engine;
  #plan;

  constructor(engine, plan) {
    this.#engine = engine;
    this.#plan = plan;
  }

  find(name) {
    return this.#engine.send(String(name), "pipeline_find_parameter", this.#plan);
  }

  /** The same, if the parameter may go to this value over so many frames. */
  check(name, value, ramp) {
    const number = this.find(name);
    this.#engine.call("pipeline_check_change", this.#plan, number, value, ramp);
    return number;
  }
}
