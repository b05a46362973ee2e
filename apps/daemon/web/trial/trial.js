// "Try it": a file or the microphone goes through a stream of the page's own.

import {Connection} from "../connection.js";
import {html, Latest, Notices, panel, setText} from "../dom.js";
import {Scope} from "../scope/scope.js";
import {Sliders} from "../sliders.js";
import {feedAtOnce, feedInALoop} from "./feeds.js";
import {FileForm} from "./file_form.js";
import {openMicrophone, takesMicrophone} from "./microphone.js";
import {Player} from "./player.js";

/** A file is run again once a slider has rested this long. */
const SETTLING_MILLISECONDS = 150;
const STATES = {idle: "", reading: "Reading…", running: "Running…", done: "", starting: "Starting…", live: "Live"};

export class Trial {
  #pipeline;
  #tasks;
  #form;
  #scope;
  #player;
  #sliders;
  #notices = new Notices();
  #status = html("p.state", {role: "status"});
  #loop = html("button", {hidden: true, onclick: () => this.#switch(this.#loop, () => this.#startLoop())});
  #microphone = html("button", {onclick: () => this.#switch(this.#microphone, () => this.#startMicrophone())});
  #invitation;
  /** The files, once they have been read. */
  #reading = null;
  /** Whether the scope shows their result. */
  #showsFiles = false;
  /** What is running live: the button that began it, and its stream once that is open. */
  #live = null;

  /**
   * @param {import("../api.js").Pipeline} pipeline
   * @param {AbortSignal} signal Ends whatever is running.
   */
  constructor(pipeline, signal) {
    this.#pipeline = pipeline;
    this.#tasks = new Latest(signal);
    this.#form = new FileForm(pipeline, () => this.#readFiles());
    this.#scope = new Scope(signal);
    this.#scope.playhead = this.#player = new Player(signal);
    this.#sliders = new Sliders(pipeline, (name, value) => this.#set(name, value));
    this.#microphone.hidden = !takesMicrophone(pipeline.inputs);
    this.#form.buttons[0].classList.add("primary");
    this.#invitation = html("div.empty.drop-zone", {onclick: () => this.#form.buttons[0].click()},
      html("strong", {}, pipeline.inputs.length === 1 ? "Drop a file here" : "Drop a file for each input here"),
      html("p", {}, "Audio at any rate, a CSV table or a .npy array"));

    const tools = html("div.tools", {}, this.#status, this.#loop, this.#microphone, ...this.#form.buttons);
    this.element = panel("Try it", tools, this.#form.element, this.#notices.element, this.#invitation,
      this.#scope.element, this.#player.element, this.#sliders.element);
    this.#acceptDrops();
    this.#enter("idle");
  }

  /** Takes note of a new revision with the same inputs and parameters. A live stream moves to it by itself. */
  reload(pipeline) {
    const kept = Object.entries(pipeline.parameters).filter(([name]) => !this.#sliders.chosen.has(name));
    this.#sliders.follow(Object.fromEntries(kept));
    if (this.#showsFiles) this.#runAgain();
  }

  #acceptDrops() {
    const {element} = this;
    element.addEventListener("dragover", () => element.classList.add("target"));
    element.addEventListener("dragleave", () => element.classList.remove("target"));
    element.addEventListener("drop", ({dataTransfer}) => {
      element.classList.remove("target");
      this.#form.take([...dataTransfer.files]);
    });
  }

  /** @param {keyof STATES} state */
  #enter(state) {
    this.element.dataset.state = state;
    setText(this.#status, STATES[state]);
    setText(this.#loop, this.#live?.button === this.#loop ? "Stop" : "Loop it live");
    setText(this.#microphone, this.#live?.button === this.#microphone ? "Stop" : "Use the microphone");
    this.#loop.hidden = !this.#reading;
    this.#invitation.hidden = !this.#scope.element.hidden;
  }

  /** Ends the task before, and shows why this one failed if it does. */
  async #attempt(state, task, live = null) {
    const signal = this.#tasks.next();
    this.#live = live;
    this.#enter(state);
    try {
      await task(signal);
    } catch (error) {
      if (!signal.aborted) this.#notices.add("error", error.message);
    }
    if (signal.aborted) return;
    this.#tasks.next();
    this.#live = null;
    this.#enter(this.#scope.element.hidden ? "idle" : "done");
  }

  #clear() {
    this.#showsFiles = false;
    this.#notices.clear();
    this.#scope.hide();
    this.#player.hide();
  }

  async #connect(source, isLive, signal) {
    signal.throwIfAborted();
    const onError = (message) => this.#notices.add("error", message);
    const connection = await Connection.open(this.#pipeline.name, source, {signal, isLive, onError});
    for (const [name, value] of this.#sliders.chosen) connection.set(name, value, 0);
    return connection;
  }

  #showResult(capture, keepsView) {
    this.#scope.show(capture, keepsView);
    this.#player.show(capture);
    if (capture.isComplete && capture.outputs.some(({end}) => end === 0)) {
      this.#notices.add("note", "The input is too short for an output to have any frames.");
    }
  }

  #readFiles() {
    this.#clear();
    this.#reading = null;
    this.#attempt("reading", async (signal) => {
      if (!this.#form.isComplete) return;
      this.#reading = await this.#form.read(signal);
      for (const note of this.#reading.notes) this.#notices.add("note", note);
      this.#showsFiles = true;
      this.#enter("running");
      await this.#runFiles(signal);
    });
  }

  async #runFiles(signal) {
    const connection = await this.#connect(this.#reading, false, signal);
    await feedAtOnce(connection, this.#reading.clips);
    signal.throwIfAborted();
    this.#showResult(connection.capture, !this.#scope.element.hidden);
  }

  #runAgain() {
    this.#attempt("running", async (signal) => {
      await new Promise((resolve) => setTimeout(resolve, SETTLING_MILLISECONDS));
      await this.#runFiles(signal);
    });
  }

  #set(name, value) {
    if (this.#live) this.#live.connection?.set(name, value);
    else if (this.#showsFiles) this.#runAgain();
  }

  /** Stops what this button began, or else starts it. */
  #switch(button, start) {
    if (this.#live?.button !== button) start();
    else if (this.#live.connection) this.#live.connection.flush();
    else this.#attempt("idle", () => {});
  }

  /** Shows a live stream until it ends, and then what is left of it. */
  async #stayLive(connection, isListening, signal) {
    this.#live.connection = connection;
    this.#scope.follow(connection.capture, isListening);
    this.#enter("live");
    await connection.closed;
    signal.throwIfAborted();
    this.#showResult(connection.capture, false);
  }

  #startLoop() {
    this.#clear();
    this.#form.element.hidden = false;
    this.#attempt("starting", async (signal) => {
      const connection = await this.#connect(this.#reading, true, signal);
      feedInALoop(connection, this.#reading.clips, signal);
      await this.#stayLive(connection, true, signal);
    }, {button: this.#loop});
  }

  #startMicrophone() {
    this.#clear();
    this.#form.element.hidden = true;
    this.#attempt("starting", async (signal) => {
      const microphone = await openMicrophone(this.#pipeline.inputs[0], signal, () => {
        this.#notices.add("error", "The microphone has gone. Plug it in, and try again.");
        this.#live?.connection?.flush();
      });
      const connection = await this.#connect(microphone, true, signal);
      microphone.start((values) => {
        if (connection.hasRoom) connection.send([values]);
        else this.#notices.add("error", "The daemon is not keeping up, so some sound was left out.");
      });
      await this.#stayLive(connection, false, signal);
    }, {button: this.#microphone});
  }
}
